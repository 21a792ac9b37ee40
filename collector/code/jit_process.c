#include "collector/code/jit_process.h"

#include "collector/process/proc_scan.h"
#include "collector/symbols/jit_names.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

/* In ticks since the machine started; 0 if there is no such process. */
static uint64_t read_start_ticks(uint32_t pid)
{
    struct task_status status;
    return proc_task_status(pid, &status) ? status.start_ticks : 0;
}

static int64_t monotonic_time_of(uint64_t ticks)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    int64_t asleep = now.tv_sec * NS_PER_SECOND + now.tv_nsec - monotonic_ns();
    return (int64_t)ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)) - asleep;
}

/* The last of the process's pids, one for each namespace that it is in. */
static uint32_t read_inner_pid(uint32_t pid)
{
    SCOPED(buffer_free) struct buffer file = { 0 };
    const char *line =
        read_file(&file, "/proc/%u/status", pid) ? strstr(buffer_text(&file), "\nNSpid:") : NULL;
    const char *last = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return last ? (uint32_t)strtoul(last, NULL, 10) : pid;
}

static unsigned options_in_variable(const char *variable)
{
    static const char *const names[] = { "NODE_OPTIONS=", "JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=",
                                         "_JAVA_OPTIONS=" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = after_prefix(variable, names[i]);
        if (value)
            return runtime_options_in(value);
    }
    return 0;
}

static unsigned read_options(uint32_t tid)
{
    SCOPED(buffer_free) struct buffer file = { 0 };
    if (!read_file(&file, "/proc/%u/cmdline", tid) || file.size == 0)
        return 0;
    for (size_t i = 0; i < file.size; i++)
        file.data[i] = file.data[i] ? file.data[i] : ' ';
    unsigned options = runtime_options_in(buffer_text(&file));
    if (!read_file(&file, "/proc/%u/environ", tid))
        return options;
    const char *all = buffer_text(&file);
    for (size_t at = 0; !file.failed && at < file.size; at += strlen(all + at) + 1)
        options |= options_in_variable(all + at);
    return options | OPTIONS_KNOWN;
}

struct jit_process jit_process_begin(uint32_t pid, int64_t born, const struct file_view *view)
{
    return (struct jit_process){ pid, pid, born, .view = view,
                                 .first_uid = view ? view->uid : geteuid() };
}

bool jit_process_observe(struct jit_process *process, uint32_t tid, file_views *views)
{
    uint64_t ticks = process->from_file ? 0 : read_start_ticks(process->pid);
    bool is_first = !process->start_ticks;
    if (!ticks || (!is_first && ticks != process->start_ticks) ||
        (is_first && process->born && monotonic_time_of(ticks) > process->born))
        return false;
    if (is_first) {
        process->start_ticks = ticks;
        process->born = process->born ? process->born : monotonic_time_of(ticks);
        process->inner_pid = read_inner_pid(process->pid);
    }
    const struct file_view *view = file_views_of_task(views, tid);
    if (!view)
        return false;
    process->view = view;
    process->first_uid = is_first ? view->uid : process->first_uid;
    if (!(process->options & OPTIONS_KNOWN))
        process->options |= read_options(tid);
    return true;
}

bool jit_process_running(const struct jit_process *process)
{
    struct task_status status;
    return !process->from_file && proc_task_status(process->pid, &status) && status.running &&
           status.start_ticks == process->start_ticks;
}

bool jit_process_owns(const struct jit_process *process, const struct stat *file)
{
    return S_ISREG(file->st_mode) && (file->st_uid == process->first_uid ||
                                      (process->view && file->st_uid == process->view->uid));
}

static void advise_java(const struct jit_process *process, struct builder *builder,
                        enum jit_naming naming)
{
    SCOPED(buffer_free) struct buffer text = { 0 }, remedy = { 0 };
    buffer_printf(&text, "Java %s.",
                  naming == JIT_OLD_FILE  ? "wrote its names long before the recording, and may "
                                            "have replaced code since"
                  : naming == JIT_NO_FILE ? "wrote no names for its code"
                                          : "wrote names for only some of its code");
    if (jit_process_running(process))
        buffer_printf(&remedy, "Run `jcmd %u Compiler.perfmap` just before the recording ends.",
                      process->pid);
    else if (process->options & OPTION_MAP_AT_EXIT)
        buffer_add_text(&remedy, "Its map names only the code that is left when it exits "
                                 "normally; a jitdump agent such as libperf-jvmti.so names all.");
    else
        buffer_add_text(&remedy,
                        "Start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.");
    if (naming == JIT_NO_FILE && !(process->options & OPTION_MAP_AT_EXIT))
        buffer_add_text(&remedy, " That needs JDK 16 or later; give an older one perf's agent, "
                                 "with -agentpath:PATH/libperf-jvmti.so.");
    builder_notice(builder, "jit", buffer_text(&text), buffer_text(&remedy));
}

void jit_process_advise(const struct jit_process *process, struct builder *builder,
                        enum jit_naming naming)
{
    bool lacks_flag =
        process->options & OPTIONS_KNOWN && !options_give_whole_stacks(process->options);
    if (process->runtime == RUNTIME_JAVA && naming != JIT_NAMED)
        advise_java(process, builder, naming);
    if (process->runtime == RUNTIME_JAVA && lacks_flag)
        builder_notice(builder, "jit",
                       "Java was not asked to keep frame pointers, so its stacks may be cut short "
                       "or lack frames.",
                       "Start it with -XX:+PreserveFramePointer.");
    else if (process->runtime == RUNTIME_NODE && naming == JIT_NO_FILE)
        builder_notice(builder, "jit", "Node wrote no names for its JavaScript.",
                       "Start it with --perf-basic-prof --interpreted-frames-native-stack.");
    else if (process->runtime == RUNTIME_NODE && lacks_flag)
        builder_notice(builder, "jit", "JavaScript that Node had not compiled yet has no names.",
                       "Start it with --interpreted-frames-native-stack too.");
    else if (process->runtime == RUNTIME_DOTNET && naming == JIT_NO_FILE)
        builder_notice(builder, "jit", ".NET wrote no names for its methods.",
                       "Start it with DOTNET_PerfMapEnabled=1 in its environment.");
}
