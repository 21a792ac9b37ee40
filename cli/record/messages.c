#include "cli/record/messages.h"

#include "cli/base/command.h"
#include "cli/table/quality_text.h"
#include "collector/permissions/perf_access.h"
#include "core/base/text.h"
#include "core/profile/heap.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/summary/wall_time.h"

#include <inttypes.h>
#include <string.h>

/* Prints at most one message, since all events have the same limit. */
static void say_limited_rate(const struct sampling_request *request,
                             const struct sampling_plan *plan)
{
    vec_each(event, &plan->events) {
        const struct event_spec *spec = &event->spec;
        uint64_t own = spec->period ? spec->period : spec->frequency;
        uint64_t asked = own ? own : event->attr.freq ? request->frequency : request->period;
        uint64_t granted = event->attr.sample_period;
        if (asked == 0 || asked == UINT64_MAX || asked == granted)
            continue;
        if (event->attr.freq)
            note("sampling at %" PRIu64
                 " Hz, the maximum that kernel.perf_event_max_sample_rate allows",
                 granted);
        else
            note("sampling every %" PRIu64 " ns, the shortest period of the kernel's timer",
                 granted);
        return;
    }
}

static void say_limits_on_waits(const struct record_settings *settings,
                                const struct sampling_plan *plan)
{
    const struct target *target = &settings->recorder.target;
    if (settings->for_sched && target->kind == TARGET_COMMAND && !target->per_task)
        note("recording only the command's own threads; to also record other tasks, wake-ups, "
             "scheduling delays and I/O wait, %s",
             remedy_for_full_rights().text);
    if (plan->switches.level != SCHED_LEVEL_NONE && target->cpus.count)
        note("thread states are recorded on every CPU, since threads migrate; -C limits only where "
             "stacks are sampled");
}

void say_recording_began(const struct record_settings *settings, const struct sampling_plan *plan)
{
    enum { SMALLEST_USEFUL_COPY = 8192 };
    const struct sampling_request *asked = &settings->recorder.sampling;
    for (size_t i = 0; settings->names_events && i < asked->events.count; i++)
        if (event_is_cycles(&asked->events.items[i]) && event_is_clock(&plan->events.items[i].spec))
            note("this machine has no counter for %s, so %s is sampled instead",
                 asked->events.items[i].name, plan->events.items[i].spec.name);
    say_limited_rate(asked, plan);
    say_limits_on_waits(settings, plan);
    if (asked->stack_bytes > plan->stack_bytes)
        note("copying %u bytes of stack, the maximum that `ulimit -l` allows", plan->stack_bytes);
    else if (asked->stack_bytes && asked->stack_bytes < SMALLEST_USEFUL_COPY)
        note("copying only %u bytes of each stack, so deeper stacks will be truncated and appear "
             "under " TRUNCATED_NAME "; without a size, --call-graph copies as much as fits",
             plan->stack_bytes);
    if (!settings->command && !settings->duration_ns)
        note("recording %s; Ctrl-C stops", settings->recorder.description);
    if (settings->delay_ns < 0)
        say_pause_changed(true);
}

void say_pause_changed(bool paused)
{
    if (paused)
        note("paused; `kill -USR2 %d` resumes", getpid());
    else
        note("sampling; `kill -USR1 %d` pauses", getpid());
}

/* As in "12 cycles samples", or "12 samples (9 cycles, 3 page-faults)". */
static void describe_samples(struct buffer *out, const struct profile *profile)
{
    enum { MAX_NAMED = 4 };
    SCOPED(buffer_free) struct buffer each = { 0 };
    uint64_t total = 0;
    size_t sampled = 0, events = 0;
    vec_each(event, &profile->events) {
        if (event_has_waits(profile, event) || event_is_of_heap(event))
            continue;
        events++;
        uint64_t count = 0;
        for (size_t row = 0; row < event->samples.rows; row++)
            count += samples_count_at(&event->samples, row);
        total += count;
        if (count && sampled++ < MAX_NAMED)
            buffer_printf(&each, "%s%" PRIu64 " %s", each.size ? ", " : "", count,
                          profile_string(profile, event->name));
    }
    bool is_alone = events == 1;
    buffer_printf(out, "%" PRIu64 " %s%ssample%s", total,
                  is_alone ? profile_string(profile, profile->events.items[0].name) : "",
                  is_alone ? " " : "", total == 1 ? "" : "s");
    if (sampled > MAX_NAMED)
        buffer_printf(&each, ", and %zu more events", sampled - MAX_NAMED);
    if (!is_alone && sampled)
        buffer_printf(out, " (%s)", buffer_text(&each));
}

static void add_share(struct buffer *out, double share, const char *what)
{
    if (share > 0)
        buffer_printf(out, "%s%s %s", out->size ? ", " : "", percent_text(share).text, what);
}

static void say_time_by_state(const struct profile *profile)
{
    double by_kind[THREAD_STATE_KINDS] = { 0 }, total = 0;
    sum_thread_states(profile, by_kind);
    for (size_t kind = THREAD_RUNNING; kind < THREAD_UNKNOWN; kind++)
        total += by_kind[kind];
    if (total == 0)
        return;
    SCOPED(buffer_free) struct buffer text = { 0 };
    add_share(&text, by_kind[THREAD_RUNNING] / total, "running");
    add_share(&text, by_kind[THREAD_RUNNABLE] / total, "waiting for a CPU");
    add_share(&text, by_kind[THREAD_SLEEPING] / total, "sleeping");
    add_share(&text, by_kind[THREAD_IO_WAIT] / total, "in I/O wait");
    struct unseen_time t;
    if (unseen_time_measure(&t, profile) && t.running + t.waiting > 0)
        buffer_printf(&text, "; %s has no stack",
                      percent_text((t.unseen_running + t.unseen_waiting) / total).text);
    note("%s of thread time: %s", duration_text(total).text, buffer_text(&text));
}

/* A profile with no samples has a notice of its own. */
static void suggest_wall_if_idle(const struct profile *profile, int64_t recorded_ns)
{
    static const int64_t min_idle_ns = 200 * NS_PER_MS;
    int64_t cpu_time = profile_fact_number(profile, FACT_CPU_TIME_NS, INT64_MAX);
    if (cpu_time < recorded_ns / 2 && recorded_ns - cpu_time >= min_idle_ns &&
        first_sampled_event(profile))
        note("the program was on a CPU for only %s of %s; `--wall` shows where it waited",
             duration_text((double)cpu_time).text, duration_text((double)recorded_ns).text);
}

void say_recording_ended(struct recorder *recorder, const struct destination *destination,
                         const struct launch *ended)
{
    const struct profile *profile = recorder_builder(recorder)->profile;
    bool kernel_denied = false;
    vec_each(event, &recorder_plan(recorder)->events)
        kernel_denied |= event->kernel_denied;
    SCOPED(buffer_free) struct buffer samples = { 0 };
    describe_samples(&samples, profile);
    int64_t recorded_ns = profile_fact_number(profile, FACT_DURATION_NS, 0) -
                          profile_fact_number(profile, FACT_PAUSED_NS, 0);

    if (ended && ended->fatal_signal)
        note("%s was killed by signal %d (%s)", ended->name, ended->fatal_signal,
             strsignal(ended->fatal_signal));
    else if (ended && ended->status)
        note("%s exited with status %d", ended->name, ended->status);
    note("wrote %s over %.2f s to %s (%s)", buffer_text(&samples), (double)recorded_ns / 1e9,
         destination->name, size_text(recorder_bytes_written(recorder)).text);
    say_time_by_state(profile);
    print_quality_warnings(stderr, profile, kernel_denied);
    if (recorder_plan(recorder)->switches.level != SCHED_LEVEL_WALL)
        suggest_wall_if_idle(profile, recorded_ns);
}

void say_heap_totals(const struct heap_setup *heap, const char *file)
{
    const struct heap_totals *totals = &heap->totals;
    const char *about = heap->rate > 1 ? "about " : "";
    note("heap: %s%s in %s allocations, %s at the peak, and %s never freed", about,
         size_text((uint64_t)totals->allocated).text, count_text(totals->allocations).text,
         size_text((uint64_t)totals->peak).text, size_text((uint64_t)totals->never_freed).text);
    if (totals->never_freed && strcmp(file, "-") != 0)
        note("`hearth report -i %s -e " EVENT_LIVE_BYTES "` shows what allocated that", file);
}
