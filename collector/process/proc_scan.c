#include "collector/process/proc_scan.h"

#include "collector/process/id_list.h"
#include "core/base/io.h"
#include "core/base/map.h"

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

/* The name comes second and may hold anything, so the fields are counted from its end. */
static bool parse_stat(struct buffer *text, struct task_status *status)
{
    enum {
        STATE = 3,
        PARENT,
        USER = 14,
        SYSTEM,
        CHILD_USER,
        CHILD_SYSTEM,
        THREADS = 20,
        START = 22
    };
    char *rest = strrchr(buffer_text(text), ')');
    if (!rest || strlen(rest) < 4)
        return false;
    status->thread_running = rest[2] != 'Z' && rest[2] != 'X';
    int64_t fields[START + 1] = { 0 }, tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    rest += 4;
    for (size_t i = STATE + 1; i <= START; i++)
        fields[i] = (int64_t)take_number(&rest, 10);
    status->parent = (uint32_t)fields[PARENT];
    status->running = status->thread_running || fields[THREADS] > 1;
    status->start_ticks = (uint64_t)fields[START];
    status->own = (struct cpu_times){ fields[USER] * tick_ns, fields[SYSTEM] * tick_ns };
    status->waited_for =
        (struct cpu_times){ fields[CHILD_USER] * tick_ns, fields[CHILD_SYSTEM] * tick_ns };
    return true;
}

static bool read_pid(uint32_t tid, struct buffer *text, uint32_t *pid)
{
    const char *line =
        read_file(text, "/proc/%u/status", tid) ? strstr(buffer_text(text), "\nTgid:") : NULL;
    if (line)
        *pid = (uint32_t)strtoul(strchr(line, ':') + 1, NULL, 10);
    return line != NULL;
}

bool proc_task_status(uint32_t tid, struct task_status *status)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return read_pid(tid, &text, &status->pid) && read_file(&text, "/proc/%u/stat", tid) &&
           parse_stat(&text, status);
}

bool proc_thread_status(uint32_t tid, struct task_status *status)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return read_pid(tid, &text, &status->pid) &&
           read_file(&text, "/proc/%u/task/%u/stat", tid, tid) && parse_stat(&text, status);
}

/* Each process's children as a linked list of indexes into `pids`. */
struct family_tree {
    u32_vec pids, next_sibling;
    struct map first_child;
};

static void family_tree_free(struct family_tree *tree)
{
    vec_free(&tree->pids);
    vec_free(&tree->next_sibling);
    map_free(&tree->first_child);
}

static bool family_tree_read(struct family_tree *tree)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!id_list_read_folder(&tree->pids, "/proc") ||
        !vec_resize(&tree->next_sibling, tree->pids.count))
        return false;
    for (uint32_t i = (uint32_t)tree->pids.count; i-- > 0;) {
        struct task_status status;
        if (!read_file(&text, "/proc/%u/stat", tree->pids.items[i]) || !parse_stat(&text, &status))
            continue;
        tree->next_sibling.items[i] = map_get(&tree->first_child, status.parent);
        if (!map_put(&tree->first_child, status.parent, i))
            return false;
    }
    return true;
}

bool proc_add_descendants(u32_vec *list, const u32_vec *roots)
{
    SCOPED(family_tree_free) struct family_tree tree = { 0 };
    SCOPED(map_free) struct map seen = { 0 };
    bool has_room = family_tree_read(&tree) && map_put(&seen, (uint32_t)getpid(), 0);
    vec_each(pid, roots)
        has_room &= map_put(&seen, *pid, 0);
    vec_each(pid, list)
        has_room &= map_put(&seen, *pid, 0);
    for (size_t i = 0; has_room && i < roots->count + list->count; i++) {
        uint32_t parent = i < roots->count ? roots->items[i] : list->items[i - roots->count];
        for (uint32_t child = map_get(&tree.first_child, parent); has_room && child != MAP_ABSENT;
             child = tree.next_sibling.items[child]) {
            uint32_t pid = tree.pids.items[child];
            if (map_get(&seen, pid) == MAP_ABSENT)
                has_room = map_put(&seen, pid, 0) && vec_push(list, pid);
        }
    }
    return has_room;
}

void proc_describe_processes(struct buffer *out, const u32_vec *pids)
{
    enum { MOST_NAMED = 3 };
    SCOPED(buffer_free) struct buffer name = { 0 };
    for (size_t i = 0; i < MIN(pids->count, (size_t)MOST_NAMED); i++) {
        bool is_named = read_file(&name, "/proc/%u/comm", pids->items[i]) && name.size > 0;
        buffer_printf(out, "%s%.*s (pid %u)", i ? ", " : "", is_named ? (int)name.size - 1 : 0,
                      buffer_text(&name), pids->items[i]);
    }
    if (pids->count > MOST_NAMED)
        buffer_printf(out, " and %zu more", pids->count - MOST_NAMED);
}
