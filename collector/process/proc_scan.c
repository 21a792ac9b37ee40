#include "collector/process/proc_scan.h"

#include "collector/events/id_list.h"
#include "core/base/io.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
bool proc_parse_mapping(char *line, struct mapping_record *mapping, bool *is_code)
{
    mapping->start = take_number(&line, 16);
    mapping->size = take_number(&line, 16) - mapping->start;
    if (strlen(line) < 5)
        return false;
    *is_code = line[2] == 'x';
    line += 5;
    mapping->file_offset = take_number(&line, 16);
    unsigned major = (unsigned)take_number(&line, 16), minor = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = take_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

bool proc_parse_code_mapping(char *line, struct mapping_record *mapping)
{
    bool is_code;
    return proc_parse_mapping(line, mapping, &is_code) && is_code;
}

bool proc_scan_process(uint32_t pid, record_sink *sink, void *context)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%u/task", pid);
    SCOPED(vec_release) u32_vec tids = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!id_list_read_folder(&tids, folder))
        return true;
    vec_each(tid, &tids) {
        struct record record = { .kind = RECORD_NAME, .pid = pid, .tid = *tid };
        if (!read_file(&text, "%s/%u/comm", folder, *tid) || text.size == 0)
            continue;
        memcpy(record.name.text, text.data, MIN(text.size, TASK_NAME_SIZE) - 1);
        sink(context, &record);
    }
    /* Once the main thread has exited its maps are empty, but those of the others are not. */
    vec_each(tid, &tids) {
        bool is_read = read_file(&text, "%s/%u/maps", folder, *tid);
        if (!is_read && errno == EACCES)
            return false;
        if (!is_read || !buffer_text(&text)[0])
            continue;
        struct record record = { .kind = RECORD_MAPPING, .pid = pid, .tid = *tid };
        for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));)
            if (proc_parse_code_mapping(line, &record.mapping))
                sink(context, &record);
        break;
    }
    return true;
}

bool proc_task_status(uint32_t tid, struct task_status *status)
{
    enum { STATE = 3, SYSTEM_TIME = 15, CHILD_SYSTEM_TIME = 17, THREADS = 20 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    const char *line = NULL;
    if (!read_file(&text, "/proc/%u/status", tid) ||
        !(line = strstr(buffer_text(&text), "\nTgid:")))
        return false;
    status->pid = (uint32_t)strtoul(strchr(line, ':') + 1, NULL, 10);
    char *rest = NULL;
    if (!read_file(&text, "/proc/%u/stat", tid) || !(rest = strrchr(buffer_text(&text), ')')) ||
        strlen(rest) < 4)
        return false;
    status->thread_running = rest[2] != 'Z' && rest[2] != 'X';
    uint64_t fields[THREADS + 1] = { 0 };
    rest += 4;
    for (size_t i = STATE + 1; i <= THREADS; i++)
        fields[i] = take_number(&rest, 10);
    status->running = status->thread_running || fields[THREADS] > 1;
    status->system_time_ns = (int64_t)(fields[SYSTEM_TIME] + fields[CHILD_SYSTEM_TIME]) *
                             (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return true;
}
