#include "cli/stat/run.h"

#include "cli/base/command.h"
#include "cli/base/process_setup.h"
#include "cli/stat/table.h"
#include "cli/target/timer.h"
#include "collector/permissions/perf_access.h"
#include "collector/proc/proc.h"
#include "collector/proc/process_state.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

static const int64_t check_interval_ns = 20 * NS_PER_MS;

/* Detects whether any descendant of a command is still running. `page` is NULL if it is unused. */
struct child_watch {
    int fd;
    void *page;
};

struct run {
    struct totals *totals;
    const struct stat_settings *settings;
    const struct signals *signals;
    FILE *out;
    struct launch launch;
    struct event_set events;
    struct child_watch children;
    VEC(struct reading) last, latest;
    int64_t began;
    int64_t counting_since; /* 0 while paused */
    int64_t counted_ns;     /* since the last reading, and before `counting_since` */
    bool has_paused;
    uint64_t intervals;
};

/* An inherited event reports POLLHUP once its task and all descendants have exited. It can be
 * polled only while it is mapped, and mapped only if it is bound to a CPU. Call this before the
 * command is released. It does nothing if the kernel refuses. */
static void child_watch_begin(struct child_watch *watch, pid_t command)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1 };
    int fd = perf_open(&attr, command, sched_getcpu(), 0);
    if (fd < 0)
        return;
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        close(fd);
    else
        *watch = (struct child_watch){ fd, page };
}

static void child_watch_end(struct child_watch *watch)
{
    if (!watch->page)
        return;
    munmap(watch->page, (size_t)getpagesize());
    close(watch->fd);
}

static void warn_of_denied_children(const u32_vec *pids)
{
    if (!pids->count)
        return;
    SCOPED(buffer_free) struct buffer names = { 0 };
    proc_describe_processes(&names, pids);
    note("the kernel does not let this user count some child processes: %s; %s",
         buffer_text(&names), remedy_for_capability(CAP_SYS_PTRACE).text);
}

/* Warns if the counters ran for much less than the command's CPU time. They stop a little before a
 * process exits, so they may miss some system time, but never user time. */
static void warn_if_time_is_missing(const struct launch *ended, int64_t counted_ns)
{
    static const int64_t min_ns = 20 * NS_PER_MS;
    int64_t used_ns = ended->user_time_ns + ended->system_time_ns;
    int64_t expected_ns = ended->user_time_ns / 10 * 9 + ended->system_time_ns / 4;
    if (counted_ns + min_ns < expected_ns)
        note("the counts cover only %s of the command's %s of CPU time. The kernel stops counting "
             "when a process runs a program that is setuid or setgid, has file capabilities or is "
             "not readable; `%shearth stat -a` counts every process",
             duration_text((double)counted_ns).text, duration_text((double)used_ns).text,
             geteuid() ? "sudo " : "");
}

static void warn_if_children_remain(const struct child_watch *watch)
{
    if (watch->page && poll(&(struct pollfd){ watch->fd, POLLIN }, 1, 0) == 0)
        note("the command has ended, but child processes are still running and are no longer "
             "counted; "
             "keep it in the foreground until its work is done, or attach to them with -p");
}

static void end_run(struct run *run)
{
    launch_cancel(&run->launch);
    event_set_close(&run->events);
    child_watch_end(&run->children);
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
    if (!vec_resize(&run->last, run->totals->rows.count + 1) ||
        !vec_resize(&run->latest, run->last.count))
        return error_no_memory(err);
    SCOPED(vec_release) u32_vec denied = { 0 };
    if (!counters_open(&run->totals->counters, &target, settings->delay_ns == 0, &run->events,
                       &denied, err))
        return false;
    warn_of_denied_children(&denied);
    if (target.kind == TARGET_COMMAND && !settings->target.no_inherit && settings->events.count)
        child_watch_begin(&run->children, run->launch.pid);
    return true;
}

static void note_counted_time(struct run *run, bool continues)
{
    int64_t now = monotonic_ns();
    run->counted_ns += run->counting_since ? now - run->counting_since : 0;
    run->counting_since = continues ? now : 0;
}

static void set_paused(struct run *run, bool paused)
{
    event_set_control(&run->events, paused ? EVENTS_PAUSE : EVENTS_RESUME);
    note_counted_time(run, !paused);
    run->has_paused = true;
}

/* Adds what was counted since the previous reading. */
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
    totals_add(run->totals, run->latest.items, run->counted_ns, ended);
    run->counted_ns = 0;
}

static void end_interval(struct run *run)
{
    take_readings(run, NULL);
    print_interval(run->out, run->totals, monotonic_ns() - run->began, run->intervals++ == 0);
    totals_clear(run->totals);
}

static bool has_intervals_left(const struct run *run)
{
    return !run->settings->max_intervals || run->intervals < run->settings->max_intervals;
}

static bool should_continue(struct run *run)
{
    if (!target_is_running(&run->settings->target) || !has_intervals_left(run) || ferror(run->out))
        return false;
    return !run->settings->command || launch_running(&run->launch);
}

static struct interruption wait_for_end(struct run *run)
{
    const struct stat_settings *settings = run->settings;
    struct timer timer = timer_start(run->began, settings->delay_ns, settings->timeout_ns);
    int64_t print_at = settings->interval_ns ? timer.start_at + settings->interval_ns : INT64_MAX;
    /* A child's exit raises a signal, but any other process has to be polled. */
    int64_t max_wait = settings->target.ids.count ? check_interval_ns : NS_PER_SECOND;
    while (should_continue(run) && monotonic_ns() < timer.end_at) {
        struct interruption interruption =
            timer_wait(&timer, run->signals, MIN(print_at - monotonic_ns(), max_wait));
        if (interruption.number)
            return interruption;
        int64_t now = monotonic_ns();
        if (interruption.pauses || interruption.resumes)
            set_paused(run, interruption.pauses);
        if (settings->interval_ns && now >= print_at) {
            end_interval(run);
            print_at += ((now - print_at) / settings->interval_ns + 1) * settings->interval_ns;
        }
    }
    return (struct interruption){ 0 };
}

static void warn_of_missed_processes(struct run *run)
{
    event_set_read(&run->events, run->latest.items, run->latest.count);
    uint64_t counted_ns = 0;
    vec_each(reading, &run->latest)
        counted_ns = MAX(counted_ns, reading->enabled_ns);
    if (counted_ns)
        warn_if_time_is_missing(&run->launch, (int64_t)counted_ns);
    warn_if_children_remain(&run->children);
}

static void read_peaks_of_target(struct totals *totals)
{
    const struct target *target = &totals->settings->target;
    SCOPED(buffer_free) struct buffer scratch = { 0 };
    for (size_t i = 0; target->kind == TARGET_PROCESSES && i < target->ids.count; i++) {
        struct process_reading reading = { 0 };
        proc_read_memory_use(target->ids.items[i], &reading, &scratch);
        totals->peak_rss = MAX(totals->peak_rss, reading.peak_rss);
    }
}

struct run_result count_one_run(struct totals *totals, const struct signals *signals, FILE *out,
                                struct error *err)
{
    const struct stat_settings *settings = totals->settings;
    SCOPED(end_run)
    struct run run = { .totals = totals, .settings = settings, .signals = signals, .out = out };
    if (!open_counters(&run, err))
        return (struct run_result){ EXIT_CANNOT_RECORD };
    run.has_paused = settings->delay_ns != 0;
    run.began = monotonic_ns();
    run.counting_since = run.has_paused ? 0 : run.began;
    event_set_control(&run.events, run.has_paused ? EVENTS_START_PAUSED : EVENTS_START);
    if (settings->command && !launch_release(&run.launch, err))
        return (struct run_result){ run.launch.status };

    struct interruption interruption = wait_for_end(&run);
    event_set_control(&run.events, EVENTS_STOP);
    note_counted_time(&run, false);
    read_peaks_of_target(totals);
    /* The resource usage covers a command's whole life, so it applies only if all of that was
     * counted. */
    bool is_complete = settings->target.kind == TARGET_COMMAND && !run.has_paused &&
                       (interruption.number || !launch_running(&run.launch));
    if (is_complete && !interruption.number && !run.totals->elapsed_ns.count &&
        !settings->target.no_inherit)
        warn_of_missed_processes(&run);
    int status = launch_end(&run.launch, signals, interruption);
    /* An interrupted run would lower the mean of the complete ones. */
    if (interruption.number && totals->elapsed_ns.count)
        return (struct run_result){ status, true, true };
    if (!settings->interval_ns)
        take_readings(&run, is_complete && !run.launch.pid ? &run.launch : NULL);
    else if (has_intervals_left(&run))
        end_interval(&run);
    return (struct run_result){ status, true, interruption.number != 0 };
}
