#include "collector/runtimes/process.h"

#include "core/base/oom.h"
#include "core/base/text.h"

#include <string.h>

static void parse_options(struct runtime_process *process, const char *text)
{
    for (text += strspn(text, " \""); *text; text += strspn(text, " \"")) {
        process->options |= process->runtime->parse_option(text);
        text += strcspn(text, " ");
    }
}

static void parse_variable(struct runtime_process *process, const char *variable)
{
    for (const char *const *name = process->runtime->option_variables; name && *name; name++) {
        const char *rest = after_prefix(variable, *name);
        if (rest && rest[0] == '=')
            parse_options(process, rest + 1);
    }
}

static void read_options(struct runtime_process *process)
{
    SCOPED(buffer_free) struct buffer file = { 0 };
    if (process->options_known || !process->runtime->parse_option ||
        !host_read_text(process->host, process->tid, PROCESS_COMMAND_LINE, &file) || file.size == 0)
        return;
    for (size_t i = 0; i < file.size; i++)
        file.data[i] = file.data[i] ? file.data[i] : ' ';
    parse_options(process, buffer_text(&file));
    if (!host_read_text(process->host, process->tid, PROCESS_ENVIRONMENT, &file))
        return;
    const char *all = buffer_text(&file);
    for (size_t at = 0; !file.failed && at < file.size; at += strlen(all + at) + 1)
        parse_variable(process, all + at);
    process->options_known = true;
}

struct runtime_process runtime_process_init(struct host *host, uint32_t pid, uint32_t tid,
                                            int64_t born, const struct file_view *view)
{
    return (struct runtime_process){ .runtime = &unknown_runtime,
                                     .host = host,
                                     .pid = pid,
                                     .inner_pid = pid,
                                     .tid = tid,
                                     .born = born,
                                     .view = view,
                                     .first_uid = view ? view->uid : geteuid() };
}

void runtime_process_free(struct runtime_process *process)
{
    free(process->state);
}

void runtime_process_detect(struct runtime_process *process, const struct runtime *runtime)
{
    if (process->runtime != &unknown_runtime || runtime == &unknown_runtime)
        return;
    if (runtime->state_size) {
        process->state = oom_check(calloc(1, runtime->state_size));
        if (!process->state)
            return;
    }
    process->runtime = runtime;
    if (process->start_ticks && runtime_process_is_running(process))
        read_options(process);
}

void runtime_process_refresh(struct runtime_process *process)
{
    struct process_info info;
    if (!host_process_info(process->host, process->pid, &info))
        return;
    bool is_first = !process->start_ticks;
    bool is_pid_reused = is_first ? process->born && info.start_ns > process->born
                                  : info.start_ticks != process->start_ticks;
    if (is_pid_reused)
        return;
    if (is_first) {
        process->start_ticks = info.start_ticks;
        process->born = process->born ? process->born : info.start_ns;
        process->inner_pid = info.inner_pid;
    }
    const struct file_view *view = host_file_view(process->host, process->tid);
    process->view_is_own = view != NULL;
    if (!view)
        return;
    process->view = view;
    process->first_uid = is_first ? view->uid : process->first_uid;
    read_options(process);
}

bool runtime_process_is_running(const struct runtime_process *process)
{
    struct process_info info;
    return host_process_info(process->host, process->pid, &info) && info.running &&
           info.start_ticks == process->start_ticks;
}

/* Reading by pid fails once the main thread has exited, and the sampled thread may exit too. */
size_t runtime_process_read(const void *context, uint64_t address, void *bytes, size_t size)
{
    const struct runtime_process *process = context;
    size_t got = host_read_memory(process->host, process->pid, address, bytes, size);
    return got ? got : host_read_memory(process->host, process->tid, address, bytes, size);
}
