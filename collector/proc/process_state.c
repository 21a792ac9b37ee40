#include "collector/proc/process_state.h"

#include "collector/proc/proc.h"
#include "core/base/io.h"

#include <string.h>

/* The kernel fills one read from one image, while a second read could follow an exec. */
bool proc_read_arguments(uint32_t tid, struct process_reading *reading, struct buffer *bytes)
{
    SCOPED(close_fd) int fd = proc_open_thread(tid, tid, "cmdline");
    bytes->size = 0;
    if (fd < 0 || read_some(fd, bytes, MAX_ARGUMENT_BYTES + 1) < 0)
        return false;
    reading->arguments = (const char *)bytes->data;
    reading->argument_bytes = (uint32_t)MIN(bytes->size, (size_t)MAX_ARGUMENT_BYTES);
    reading->arguments_are_cut = bytes->size > MAX_ARGUMENT_BYTES;
    return true;
}

static int64_t status_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static void parse_memory(const char *status, struct process_reading *reading)
{
    reading->rss = 1024 * status_number(status, "\nVmRSS:");
    reading->peak_rss = 1024 * status_number(status, "\nVmHWM:");
}

/* A name with an escape in it is left out. */
static void parse_name(const char *status, char name[TASK_NAME_SIZE])
{
    const char *text = status + strcspn(status, "\t");
    text += *text != '\0';
    size_t length = strcspn(text, "\\\n");
    if (text[length] == '\n')
        memcpy(name, text, MIN(length, (size_t)TASK_NAME_SIZE - 1));
}

uint32_t proc_read_memory_use(uint32_t pid, struct process_reading *reading, struct buffer *scratch)
{
    if (!proc_read(scratch, pid, "status"))
        return 0;
    const char *status = buffer_text(scratch);
    parse_name(status, reading->name);
    parse_memory(status, reading);
    reading->parent = (uint32_t)status_number(status, "\nPPid:");
    SCOPED(vec_release) u32_vec tids = { 0 };
    if (reading->rss || status_number(status, "\nThreads:") < 2 || !proc_list_threads(&tids, pid))
        return pid;
    uint32_t other = tids.count ? vec_last(&tids) : pid;
    if (proc_read_thread(scratch, pid, other, "status"))
        parse_memory(buffer_text(scratch), reading);
    return other;
}
