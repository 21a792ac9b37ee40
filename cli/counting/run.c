#include "cli/counting/run.h"

#include "cli/base/process_setup.h"
#include "cli/counting/table.h"
#include "cli/counting/uncounted.h"
#include "cli/recording/ending.h"
#include "collector/process/proc_scan.h"
#include "core/base/io.h"

#include <sys/resource.h>

static const int64_t check_interval_ns = 20 * NS_PER_MS;

struct run {
    struct tally *tally;
    const struct stat_settings *settings;
    const struct signals *signals;
    FILE *out;
    struct launch launch;
    struct event_set events;
    struct family_watch family;
    VEC(struct reading) last, latest;
    int64_t began;
    int64_t counting_since; /* 0 while paused */
    int64_t counted_ns;     /* since the last reading, and before `counting_since` */
    bool has_paused;
    uint64_t intervals;
};

static void end_run(struct run *run)
{
    launch_cancel(&run->launch);
    event_set_close(&run->events);
    family_watch_end(&run->family);
    vec_free(&run->last);
    vec_free(&run->latest);
}

static bool open_counters(struct run *run, struct error *err)
{
    const struct stat_settings *settings = run->settings;
    struct launch_options options = { .argv = settings->command };
    if (settings->command && !launch_prepare(&run->launch, &options, err))
        return false;
    raise_limit(RLIMIT_NOFILE);
    struct target target = settings->target;
    uint32_t pid = (uint32_t)run->launch.pid;
    if (target.kind == TARGET_COMMAND)
        target.ids = (u32_vec){ &pid, 1 };
    if (!vec_resize(&run->last, run->tally->rows.count + 1) ||
        !vec_resize(&run->latest, run->last.count))
        return error_no_memory(err);
    SCOPED(vec_release) u32_vec refused = { 0 };
    struct counting how = { settings->delay_ns == 0,
                            settings->no_inherit ? INHERIT_NOTHING : INHERIT_ALL, &refused };
    if (!counters_open(&run->tally->counters, &target, how, &run->events, err))
        return false;
    say_refused_children(&refused);
    if (target.kind == TARGET_COMMAND && !settings->no_inherit && settings->events.count)
        family_watch_begin(&run->family, run->launch.pid);
    return true;
}

static void note_counted_time(struct run *run, bool goes_on)
{
    int64_t now = monotonic_ns();
    run->counted_ns += run->counting_since ? now - run->counting_since : 0;
    run->counting_since = goes_on ? now : 0;
}

static void set_paused(struct run *run, bool paused)
{
    event_set_order(&run->events, paused ? EVENTS_PAUSE : EVENTS_RESUME);
    note_counted_time(run, !paused);
    run->has_paused = true;
}

/* Adds what was counted since the last time. */
static void take_readings(struct run *run, const struct launch *ended)
{
    note_counted_time(run, run->counting_since != 0);
    event_set_read(&run->events, run->latest.items, run->latest.count);
    for (size_t i = 0; i < run->latest.count; i++) {
        struct reading now = run->latest.items[i], before = run->last.items[i];
        run->latest.items[i] = (struct reading){ now.value - MIN(before.value, now.value),
                                                 now.enabled_ns - before.enabled_ns,
                                                 now.running_ns - before.running_ns };
        run->last.items[i] = now;
    }
    tally_add(run->tally, run->latest.items, run->counted_ns, ended);
    run->counted_ns = 0;
}

static void end_interval(struct run *run)
{
    take_readings(run, NULL);
    print_interval(run->out, run->tally, monotonic_ns() - run->began, run->intervals++ == 0);
    tally_clear(run->tally);
}

static bool has_intervals_left(const struct run *run)
{
    return !run->settings->most_intervals || run->intervals < run->settings->most_intervals;
}

static bool goes_on(struct run *run)
{
    const struct target *target = &run->settings->target;
    bool remains = target->ids.count == 0;
    vec_each(id, &target->ids) {
        struct task_status status;
        remains |= proc_task_status(*id, &status) &&
                   (target->kind == TARGET_THREADS ? status.thread_running : status.running);
    }
    return remains && has_intervals_left(run) && !ferror(run->out) &&
           (!run->settings->command || launch_running(&run->launch));
}

static struct interruption wait_for_end(struct run *run)
{
    const struct stat_settings *settings = run->settings;
    int64_t start = run->began + MAX(settings->delay_ns, 0);
    int64_t resume_at = settings->delay_ns > 0 ? start : INT64_MAX;
    int64_t end_at = settings->timeout_ns ? start + settings->timeout_ns : INT64_MAX;
    int64_t print_at = settings->interval_ns ? start + settings->interval_ns : INT64_MAX;
    /* A child's end is signalled, and that of any other process has to be looked for. */
    int64_t longest_wait = settings->target.ids.count ? check_interval_ns : NS_PER_SECOND;
    for (int64_t now; goes_on(run) && (now = monotonic_ns()) < end_at;) {
        int64_t left = MAX(MIN(MIN(resume_at, print_at), end_at) - now, 0);
        struct interruption interruption = signals_wait(run->signals, MIN(left, longest_wait));
        if (interruption.number)
            return interruption;
        now = monotonic_ns();
        if (interruption.pauses || interruption.resumes || now >= resume_at) {
            set_paused(run, interruption.pauses);
            resume_at = INT64_MAX;
        }
        if (settings->interval_ns && now >= print_at) {
            end_interval(run);
            print_at += ((now - print_at) / settings->interval_ns + 1) * settings->interval_ns;
        }
    }
    return (struct interruption){ 0 };
}

static void say_what_was_missed(struct run *run)
{
    event_set_read(&run->events, run->latest.items, run->latest.count);
    uint64_t counted_ns = 0;
    vec_each(reading, &run->latest)
        counted_ns = MAX(counted_ns, reading->enabled_ns);
    if (counted_ns)
        say_if_time_was_hidden(&run->launch, (int64_t)counted_ns);
    say_if_children_run_on(&run->family);
}

struct run_result count_one_run(struct tally *tally, const struct signals *signals, FILE *out,
                                struct error *err)
{
    const struct stat_settings *settings = tally->settings;
    SCOPED(end_run) struct run run = { tally, settings, signals, out };
    if (!open_counters(&run, err))
        return (struct run_result){ EXIT_CANNOT_RECORD };
    run.has_paused = settings->delay_ns != 0;
    run.began = monotonic_ns();
    run.counting_since = run.has_paused ? 0 : run.began;
    event_set_order(&run.events, run.has_paused ? EVENTS_START_PAUSED : EVENTS_START);
    if (settings->command && !launch_release(&run.launch, err))
        return (struct run_result){ run.launch.status };

    struct interruption interruption = wait_for_end(&run);
    event_set_order(&run.events, EVENTS_STOP);
    note_counted_time(&run, false);
    /* The kernel's figures are for a command's whole life, so they fit only if all was counted. */
    bool is_whole = settings->target.kind == TARGET_COMMAND && !run.has_paused &&
                    (interruption.number || !launch_running(&run.launch));
    if (is_whole && !interruption.number && !run.tally->elapsed_ns.count && !settings->no_inherit)
        say_what_was_missed(&run);
    int status = end_command(&run.launch, signals, interruption);
    /* A run that was cut short would drag down the mean of the whole ones. */
    if (interruption.number && tally->elapsed_ns.count)
        return (struct run_result){ status, true, true };
    if (!settings->interval_ns)
        take_readings(&run, is_whole && !run.launch.pid ? &run.launch : NULL);
    else if (has_intervals_left(&run))
        end_interval(&run);
    return (struct run_result){ status, true, interruption.number != 0 };
}
