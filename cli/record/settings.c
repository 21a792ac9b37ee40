#include "cli/record/settings.h"

#include "collector/permissions/perf_access.h"
#include "collector/sources/heap/preload_setup.h"
#include "collector/sources/perf/stack_budget.h"
#include "core/base/io.h"
#include "core/commands/command_line.h"
#include "core/commands/credentials.h"
#include "core/profile/heap.h"

#include <errno.h>
#include <string.h>

const struct option_spec record_options[] = {
    { OPT_OUTPUT, 'o', "FILE",
      "Write the profile here (default profile.hearth; - is standard output). An existing file is "
      "kept as FILE.old" },
    { OPT_PID, 'p', "PIDS",
      "Record running processes, separated by commas, and their descendants" },
    { OPT_TID, 't', "TIDS", "Record only these threads" },
    { OPT_ALL_CPUS, 'a', NULL, "Record the whole machine (needs root)" },
    { OPT_CPU, 'C', "CPUS", "Record these CPUs, as in 0,2-3 (needs root, unless with -p or -t)" },
    { OPT_CGROUP, 'G', "CGROUP",
      "Record a container or service by its cgroup, as in /proc/PID/cgroup (needs root)" },
    { OPT_DURATION, 0, "SECONDS",
      "Stop this long after the start or the delay, and end the command" },
    { 0 },
};

const struct option_spec sampling_options[] = {
    { OPT_EVENT, 'e', "EVENTS",
      "Sample these events, which `hearth list` shows (default cycles, or cpu-clock without "
      "hardware counters)" },
    { OPT_FREQ, 'F', "HZ", "Samples per second on each busy CPU (default 999), or max" },
    { OPT_COUNT, 'c', "N", "Sample every N events instead" },
    { OPT_WALL, 0, NULL, "Also record where threads wait, as the events off-cpu and wall-time" },
    { OPT_WAIT_FREQ, 0, "HZ",
      "With --wall as root, the maximum number of wait stacks per second on each CPU (default "
      "25000), or max" },
    { OPT_SWITCH_EVENTS, 0, NULL,
      "Also record when threads run and wait, for `timechart` and `sched`, without wait stacks" },
    { OPT_NO_INHERIT, 'i', NULL, "Leave out child processes" },
    { OPT_PER_TASK, 0, NULL,
      "As root, sample only the command's own tasks, as for an ordinary user. Other programs are "
      "not disturbed, but tasks shorter than one sampling period are missed" },
    { OPT_DELAY, 'D', "MS",
      "Start sampling after this many milliseconds, or with -1 at SIGUSR2. SIGUSR1 pauses a "
      "recording and SIGUSR2 resumes it" },
    { OPT_USER, 0, "USER", "Run the command as this user (for use under sudo)" },
    { OPT_CALL_GRAPH, 0, "fp|dwarf[,SIZE]",
      "Stacks are always unwound in full. SIZE sets the bytes of stack copied for each sample "
      "(default: as much as fits, or with BPF the used part, up to 2 MB)" },
    { OPT_NO_BPF, 0, NULL,
      "As root, let the kernel copy at most 64 KB of each stack, as for an ordinary user, and load "
      "no BPF program" },
    { OPT_NO_ARGUMENTS, 0, NULL, "Do not record the arguments and titles of processes" },
    { OPT_STACKS, 'g', NULL, "Accepted as in perf; stacks are always recorded" },
    { OPT_PERIOD, 'P', NULL, "Accepted as in perf; periods are always recorded" },
    { 0 },
};

const struct option_spec heap_options[] = {
    { OPT_HEAP, 0, NULL,
      "Also sample allocations, as the events alloc-bytes, alloc-count, live-bytes, live-count and "
      "peak-bytes. It preloads a small library into the command and its children" },
    { OPT_HEAP_RATE, 0, "SIZE",
      "With --heap, the bytes allocated for each sample (default 512K). Larger allocations are "
      "always taken, and 1 takes every one" },
    { 0 },
};

bool asks_for_heap(const struct args *args)
{
    return args_has(args, OPT_HEAP) || args_has(args, OPT_HEAP_RATE);
}

static bool parse_heap(struct record_settings *settings, const struct args *args, struct error *err)
{
    if (!asks_for_heap(args))
        return true;
    if (!settings->command || settings->recorder.target.ids.count)
        return error_set(
            err, EINVAL,
            "--heap cannot see the allocations of a process that is already running; "
            "start it with `hearth record --heap COMMAND`, or record it without --heap "
            "for its RSS over time, and with -e page-faults for where it grows");
    settings->heap_rate = DEFAULT_HEAP_RATE;
    if (!args_size(args, OPT_HEAP_RATE, &settings->heap_rate, err))
        return false;
    return settings->heap_rate <= MAX_HEAP_RATE ||
           error_set(err, EINVAL, "--heap-rate takes a size from 1 to 1G, as in 64K");
}

static bool parse_call_graph(const char *text, uint32_t *stack_bytes, struct error *err)
{
    size_t length = strcspn(text, ",");
    bool is_dwarf = length == 5 && strncmp(text, "dwarf", length) == 0;
    if (!is_dwarf && !(length == 2 && strncmp(text, "fp", length) == 0))
        return error_set(err, EINVAL, "--call-graph takes fp or dwarf[,SIZE], not '%s'", text);
    if (!is_dwarf || !text[length])
        return true;
    char *end;
    unsigned long size = strtoul(text + length + 1, &end, 10);
    if (*end || size == 0 || size > MAX_STACK_COPY + 8)
        return error_set(err, EINVAL, "the size in --call-graph %s must be from 1 to %d bytes",
                         text, MAX_STACK_COPY);
    *stack_bytes = (uint32_t)MIN((size + 7) & ~7ul, MAX_STACK_COPY);
    return true;
}

static bool parse_events_and_rate(struct sampling_request *sampling, const struct args *args,
                                  struct error *err)
{
    if (args_has(args, OPT_FREQ) && args_has(args, OPT_COUNT))
        return error_set(err, EINVAL, "-F and -c both set the rate; give one");
    bool names_heap_event = heap_measure_of_name(args_value(args, OPT_EVENT, ""));
    if (names_heap_event && !asks_for_heap(args))
        return error_set(err, EINVAL,
                         "%s is one of the events that `hearth record --heap` adds; use that",
                         args_value(args, OPT_EVENT, ""));
    if (strcmp(args_value(args, OPT_FREQ, ""), "max") == 0)
        sampling->frequency = UINT64_MAX;
    else if (!args_integer(args, OPT_FREQ, 1, INT32_MAX, &sampling->frequency, err))
        return false;
    return args_integer(args, OPT_COUNT, 1, INT64_MAX, &sampling->period, err) &&
           event_options_parse(&sampling->events, names_heap_event ? &(struct args){ 0 } : args,
                               sampling->sched_level == SCHED_LEVEL_WALL || sampling->is_frugal
                                   ? "cpu-clock"
                                   : "cycles",
                               err);
}

bool record_settings_parse_waits(struct sampling_request *sampling, bool implies_wall,
                                 const struct args *args, struct error *err)
{
    sampling->sched_level = implies_wall || args_has(args, OPT_WALL) ? SCHED_LEVEL_WALL
                            : args_has(args, OPT_SWITCH_EVENTS)      ? SCHED_LEVEL_SWITCHES
                                                                     : SCHED_LEVEL_NONE;
    if (args_has(args, OPT_WAIT_FREQ) && sampling->sched_level != SCHED_LEVEL_WALL)
        return error_set(err, EINVAL, "--wait-freq applies only to wait stacks; add --wall");
    if (strcmp(args_value(args, OPT_WAIT_FREQ, ""), "max") == 0) {
        sampling->wait_stack_rate = 0;
        return true;
    }
    if (!sampling->wait_stack_rate)
        sampling->wait_stack_rate = DEFAULT_WAIT_STACK_RATE;
    return args_integer(args, OPT_WAIT_FREQ, 1, INT32_MAX, &sampling->wait_stack_rate, err);
}

static bool parse_target(struct record_settings *settings, const struct args *args,
                         struct error *err)
{
    struct target *target = &settings->recorder.target;
    if (!target_options_parse(target, args, err))
        return false;
    if (settings->for_sched && target->kind == TARGET_COMMAND && !target->per_task &&
        (!args->operand_count || probe_access(ACCESS_WHOLE_CPUS) == 0))
        target->kind = TARGET_CPUS;
    if (target->kind == TARGET_COMMAND && args->operand_count == 0)
        return error_set(err, EINVAL, "nothing to record; give a command, -p PID or -a");
    return true;
}

static void add_masked_command(struct buffer *out, char **command)
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    for (char **word = command; *word; word++)
        add_shell_word(&line, *word);
    SCOPED(free_pointer) char *masked = mask_credentials(buffer_text(&line));
    out->failed |= line.failed || !masked;
    buffer_add_text(out, masked ? masked : "");
}

static void describe(struct record_settings *settings, const struct args *args)
{
    const struct target *target = &settings->recorder.target;
    struct buffer *out = &settings->description;
    /* `sched record COMMAND` records all CPUs implicitly, but is still described by its command. */
    bool names_cpus = target->cgroup || target->cpus.count || args_has(args, OPT_ALL_CPUS);
    if (settings->command && !target->ids.count && !names_cpus)
        add_masked_command(out, settings->command);
    else if (target->cgroup)
        buffer_printf(out, "cgroup %s", target->cgroup);
    else if (target->kind == TARGET_CPUS && target->cpus.count)
        buffer_printf(out, "CPU %s", args_value(args, OPT_CPU, ""));
    else if (target->kind == TARGET_CPUS)
        buffer_add_text(out, "all CPUs");
    vec_each(id, &target->ids) {
        char name[TASK_NAME_SIZE];
        proc_task_name(*id, name);
        SCOPED(free_pointer) char *masked = mask_task_name(name);
        out->failed |= !masked;
        buffer_printf(out, "%s%s (%s %u)", out->size ? ", " : "", masked ? masked : "",
                      target->kind == TARGET_THREADS ? "tid" : "pid", *id);
    }
    settings->recorder.description = buffer_text(out);
}

/* With several processes, there is a commit only if they all have the same one. */
static struct commit find_commit(const struct record_settings *settings)
{
    const struct target *target = &settings->recorder.target;
    struct account caller;
    if (target->kind == TARGET_COMMAND && !account_of_sudo_caller(&caller))
        return commit_of_command(NULL, settings->command);
    if (target->kind == TARGET_COMMAND) {
        struct file_view view = account_view(&caller);
        return commit_of_command(&view, settings->command);
    }
    struct commit agreed = { 0 };
    vec_each(id, &target->ids) {
        struct commit own = commit_of_task(*id);
        if (id > target->ids.items && strcmp(own.text, agreed.text) != 0)
            return (struct commit){ 0 };
        agreed = own;
    }
    return agreed;
}

bool record_settings_parse_sampling(struct record_settings *settings, const struct args *args,
                                    const char *call_graph, struct error *err)
{
    struct recorder_options *recorder = &settings->recorder;
    recorder->sampling.without_bpf = args_has(args, OPT_NO_BPF);
    recorder->sampling.without_arguments = args_has(args, OPT_NO_ARGUMENTS);
    if (!parse_events_and_rate(&recorder->sampling, args, err) ||
        !parse_call_graph(call_graph, &recorder->sampling.stack_bytes, err) ||
        !symbol_options_parse(&recorder->paths, &settings->downloads, args, err) ||
        !args_duration(args, OPT_DURATION, &settings->duration_ns, err))
        return false;
    describe(settings, args);
    settings->commit = find_commit(settings);
    recorder->commit = settings->commit.text;
    return !settings->description.failed || error_no_memory(err);
}

bool record_settings_parse(struct record_settings *settings, const struct args *args,
                           struct error *err)
{
    settings->command = args->operand_count ? args->operands : NULL;
    settings->output = args_value(args, OPT_OUTPUT, "profile.hearth");
    settings->names_events =
        args_has(args, OPT_EVENT) && !heap_measure_of_name(args_value(args, OPT_EVENT, ""));
    settings->has_account = args_has(args, OPT_USER);
    settings->embedding = (struct embed_limits){ DEFAULT_CODE_LIMIT, DEFAULT_SOURCE_LIMIT };
    const char *call_graph = args_value(args, OPT_CALL_GRAPH, "dwarf");
    if (!embed_options_parse(&settings->embedding, args, err) ||
        !record_settings_parse_waits(&settings->recorder.sampling, settings->for_sched, args,
                                     err) ||
        !parse_target(settings, args, err) || !parse_heap(settings, args, err) ||
        !record_settings_parse_sampling(settings, args, call_graph, err) ||
        !delay_option_parse(&settings->delay_ns, args, err))
        return false;
    settings->recorder.sampling.starts_paused = settings->delay_ns != 0;
    return !settings->has_account ||
           account_find(&settings->account, args_value(args, OPT_USER, ""), err);
}

void record_settings_free(struct record_settings *settings)
{
    event_list_free(&settings->recorder.sampling.events);
    target_free(&settings->recorder.target);
    search_paths_free(&settings->recorder.paths);
    download_settings_free(&settings->downloads);
    buffer_free(&settings->description);
}
