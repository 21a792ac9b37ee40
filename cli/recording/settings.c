#include "cli/recording/settings.h"

#include "collector/events/access.h"
#include "collector/events/stack_budget.h"
#include "core/base/io.h"
#include "core/commands/credentials.h"

#include <errno.h>
#include <string.h>

const struct option_spec record_options[] = {
    { "output", 'o', "FILE",
      "Write the profile here (default profile.hearth; - is standard output). An existing file is "
      "kept as FILE.old" },
    { "event", 'e', "EVENTS",
      "Sample these events, which `hearth list` shows (default cycles, or cpu-clock without "
      "hardware counters)" },
    { "freq", 'F', "HZ", "Samples a second on each busy CPU (default 999), or max" },
    { "count", 'c', "N", "Sample every N events instead" },
    { "wall", 0, NULL, "Also record where threads wait, as the events off-cpu and wall-time" },
    { "wait-freq", 0, "HZ",
      "With --wall as root, the most stacks of waits a second on each CPU (default 25000), or "
      "max" },
    { "switch-events", 0, NULL,
      "Also record when threads run and wait, for `timechart` and `sched`, without the stacks of "
      "waits" },
    { "pid", 'p', "PIDS", "Record running processes, separated by commas, and their descendants" },
    { "tid", 't', "TIDS", "Record only these threads" },
    { "all-cpus", 'a', NULL, "Record the whole machine (needs root)" },
    { "cpu", 'C', "CPUS", "Record these CPUs, as in 0,2-3 (needs root, unless with -p or -t)" },
    { "cgroup", 'G', "CGROUP",
      "Record a container or service by its cgroup, as in /proc/PID/cgroup (needs root)" },
    { "no-inherit", 'i', NULL, "Leave out child processes" },
    { "per-task", 0, NULL,
      "As root, sample only inside the command's tasks, as an ordinary user does. It disturbs "
      "nothing else, but misses tasks shorter than a period" },
    { "duration", 0, "SECONDS",
      "Stop this long after the start or the delay, and end the command" },
    { "delay", 'D', "MS",
      "Begin to sample after this many milliseconds, or with -1 at SIGUSR2. SIGUSR1 pauses a "
      "recording and SIGUSR2 resumes it" },
    { "user", 0, "USER", "Run the command as this user (for use under sudo)" },
    { "call-graph", 0, "fp|dwarf[,SIZE]",
      "Stacks are always unwound in full. SIZE sets the bytes of stack copied for each sample "
      "(default: the most that fits)" },
    { "stacks", 'g', NULL, "Accepted as in perf; stacks are always recorded" },
    { "period", 'P', NULL, "Accepted as in perf; periods are always recorded" },
    { "quiet", 'q', NULL, "Print nothing but errors" },
    { 0 },
};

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
    if (*end || size == 0 || size > LARGEST_STACK_COPY + 8)
        return error_set(err, EINVAL, "the size in --call-graph %s must be from 1 to %d bytes",
                         text, LARGEST_STACK_COPY);
    *stack_bytes = (uint32_t)MIN((size + 7) & ~7ul, LARGEST_STACK_COPY);
    return true;
}

static bool parse_sampling(struct sampling_request *sampling, const struct args *args,
                           struct error *err)
{
    if (args_has(args, "freq") && args_has(args, "count"))
        return error_set(err, EINVAL, "-F and -c both set the rate; give one");
    if (strcmp(args_value(args, "freq", ""), "max") == 0)
        sampling->frequency = UINT64_MAX;
    else if (!args_integer(args, "freq", 1, INT32_MAX, &sampling->frequency, err))
        return false;
    return args_integer(args, "count", 1, INT64_MAX, &sampling->period, err) &&
           event_options_parse(&sampling->events, args,
                               sampling->schedule == SCHEDULE_WALL ? "cpu-clock" : "cycles", err) &&
           parse_call_graph(args_value(args, "call-graph", "dwarf"), &sampling->stack_bytes, err);
}

static bool parse_schedule(struct sampling_request *sampling, bool is_implied,
                           const struct args *args, struct error *err)
{
    sampling->schedule = is_implied || args_has(args, "wall") ? SCHEDULE_WALL
                         : args_has(args, "switch-events")    ? SCHEDULE_SWITCHES
                                                              : SCHEDULE_NONE;
    if (args_has(args, "wait-freq") && sampling->schedule != SCHEDULE_WALL)
        return error_set(err, EINVAL, "--wait-freq limits the stacks of waits; add --wall");
    if (strcmp(args_value(args, "wait-freq", ""), "max") == 0)
        return true;
    sampling->wait_stack_rate = USUAL_WAIT_STACK_RATE;
    return args_integer(args, "wait-freq", 1, INT32_MAX, &sampling->wait_stack_rate, err);
}

static bool parse_target(struct record_settings *settings, const struct args *args,
                         struct error *err)
{
    struct target *target = &settings->recorder.target;
    if (!target_options_parse(target, args, err))
        return false;
    if (settings->of_scheduler && target->kind == TARGET_COMMAND && !target->per_task &&
        (!args->operand_count || probe_access(ACCESS_WHOLE_CPUS) == 0))
        target->kind = TARGET_CPUS;
    return (target->kind != TARGET_COMMAND || args->operand_count > 0 ||
            error_set(err, EINVAL, "nothing to record; give a command, -p PID or -a"));
}

void add_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    bool quoted = !word[0] || word[strspn(word, plain)];
    buffer_printf(out, "%s%s", out->size ? " " : "", quoted ? "'" : "");
    for (; *word; word++)
        buffer_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    buffer_add_text(out, quoted ? "'" : "");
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
    /* `sched record COMMAND` takes in all CPUs unasked, for the sake of the command. */
    bool names_cpus = target->cgroup || target->cpus.count || args_has(args, "all-cpus");
    if (settings->command && !target->ids.count && !names_cpus)
        add_masked_command(out, settings->command);
    else if (target->cgroup)
        buffer_printf(out, "cgroup %s", target->cgroup);
    else if (target->kind == TARGET_CPUS && target->cpus.count)
        buffer_printf(out, "CPU %s", args_value(args, "cpu", ""));
    else if (target->kind == TARGET_CPUS)
        buffer_add_text(out, "all CPUs");
    vec_each(id, &target->ids) {
        SCOPED(buffer_free) struct buffer name = { 0 };
        bool named = read_file(&name, "/proc/%u/comm", *id) && name.size > 0;
        buffer_printf(out, "%s%.*s (%s %u)", out->size ? ", " : "", named ? (int)name.size - 1 : 0,
                      buffer_text(&name), target->kind == TARGET_THREADS ? "tid" : "pid", *id);
    }
    settings->recorder.description = buffer_text(out);
}

/* Of several processes, only if they agree. */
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

bool record_settings_parse(struct record_settings *settings, const struct args *args,
                           struct error *err)
{
    settings->command = args->operand_count ? args->operands : NULL;
    settings->output = args_value(args, "output", "profile.hearth");
    settings->quiet = args_has(args, "quiet");
    settings->names_events = args_has(args, "event");
    settings->has_account = args_has(args, "user");
    settings->embedding = (struct embed_limits){ USUAL_CODE_LIMIT, USUAL_SOURCE_LIMIT };
    if (!embed_options_parse(&settings->embedding, args, err) ||
        !parse_schedule(&settings->recorder.sampling, settings->of_scheduler, args, err) ||
        !parse_sampling(&settings->recorder.sampling, args, err) ||
        !parse_target(settings, args, err) ||
        !symbol_options_parse(&settings->recorder.paths, &settings->downloads, args, err) ||
        !args_duration(args, "duration", &settings->duration_ns, err) ||
        !delay_option_parse(&settings->delay_ns, args, err) ||
        (settings->has_account &&
         !account_find(&settings->account, args_value(args, "user", ""), err)))
        return false;
    settings->recorder.sampling.starts_paused = settings->delay_ns != 0;
    describe(settings, args);
    settings->commit = find_commit(settings);
    settings->recorder.commit = settings->commit.text;
    return !settings->description.failed || error_no_memory(err);
}

void record_settings_free(struct record_settings *settings)
{
    event_list_free(&settings->recorder.sampling.events);
    vec_free(&settings->recorder.target.ids);
    vec_free(&settings->recorder.target.cpus);
    search_paths_free(&settings->recorder.paths);
    download_settings_free(&settings->downloads);
    buffer_free(&settings->description);
}
