#include "cli/recording/messages.h"

#include "cli/base/command.h"
#include "cli/recording/wait_messages.h"
#include "cli/report/quality_text.h"
#include "core/query/wall_events.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Once, since all events meet the same limit. */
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
            say("sampling at %" PRIu64
                " Hz, the most that kernel.perf_event_max_sample_rate allows",
                granted);
        else
            say("sampling every %" PRIu64 " ns, the shortest period of the kernel's timer",
                granted);
        return;
    }
}

void say_recording_began(const struct record_settings *settings, const struct sampling_plan *plan)
{
    enum { SMALLEST_USEFUL_COPY = 8192 };
    const struct sampling_request *asked = &settings->recorder.sampling;
    for (size_t i = 0; settings->names_events && i < asked->events.count; i++)
        if (event_is_cycles(&asked->events.items[i]) && event_is_clock(&plan->events.items[i].spec))
            say("this machine has no counter for %s, so %s is sampled in its place",
                asked->events.items[i].name, plan->events.items[i].spec.name);
    say_limited_rate(asked, plan);
    say_limits_on_waits(settings, plan);
    if (asked->stack_bytes > plan->stack_bytes)
        say("copying %u bytes of stack, the most that `ulimit -l` leaves room for",
            plan->stack_bytes);
    else if (asked->stack_bytes && asked->stack_bytes < SMALLEST_USEFUL_COPY)
        say("copying only %u bytes of each stack, so deeper ones will be cut and sit "
            "under " TRUNCATED_NAME "; without a size, --call-graph copies as much as fits",
            plan->stack_bytes);
    if (!settings->command && !settings->duration_ns)
        say("recording %s; Ctrl-C stops", settings->recorder.description);
    if (settings->delay_ns < 0)
        say_pause_changed(true);
}

void say_pause_changed(bool paused)
{
    if (paused)
        say("paused; `kill -USR2 %d` resumes", getpid());
    else
        say("sampling; `kill -USR1 %d` pauses", getpid());
}

/* As in "12 cycles samples", or "12 samples (9 cycles, 3 page-faults)". */
static void describe_samples(struct buffer *out, const struct profile *profile)
{
    enum { MOST_NAMED = 4 };
    SCOPED(buffer_free) struct buffer each = { 0 };
    uint64_t total = 0;
    size_t sampled = 0, events = 0;
    vec_each(event, &profile->events) {
        if (event_has_waits(profile, event))
            continue;
        events++;
        uint64_t count = 0;
        for (size_t row = 0; row < event->samples.rows; row++)
            count += samples_count_at(&event->samples, row);
        total += count;
        if (count && sampled++ < MOST_NAMED)
            buffer_printf(&each, "%s%" PRIu64 " %s", each.size ? ", " : "", count,
                          profile_string(profile, event->name));
    }
    bool is_alone = events == 1;
    buffer_printf(out, "%" PRIu64 " %s%ssample%s", total,
                  is_alone ? profile_string(profile, profile->events.items[0].name) : "",
                  is_alone ? " " : "", total == 1 ? "" : "s");
    if (sampled > MOST_NAMED)
        buffer_printf(&each, ", and %zu more events", sampled - MOST_NAMED);
    if (!is_alone && sampled)
        buffer_printf(out, " (%s)", buffer_text(&each));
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
        say("%s was killed by signal %d (%s)", ended->name, ended->fatal_signal,
            strsignal(ended->fatal_signal));
    else if (ended && ended->status)
        say("%s exited with status %d", ended->name, ended->status);
    say("wrote %s over %.2f s to %s (%.1f KB)", buffer_text(&samples), (double)recorded_ns / 1e9,
        destination->name, (double)recorder_bytes_written(recorder) / 1024);
    say_how_time_divided(profile);
    print_quality_warnings(stderr, profile, kernel_denied);
    if (recorder_plan(recorder)->switches.detail != SCHEDULE_WALL)
        suggest_wall_if_idle(profile, recorded_ns);
}

void explain_write_failure(const struct destination *destination, bool had_begun, struct error *err)
{
    bool is_full = err->code == ENOSPC || err->code == EDQUOT || err->code == EFBIG;
    if (is_full || err->code == EPIPE || err->code == EIO)
        error_prefix(err, "%s", destination->name);
    if (is_full)
        error_append(err, "; free some space or choose another place with -o FILE");
    else if (err->code == EPIPE)
        error_append(err, "; its reader has gone");
    if (had_begun && destination->is_file)
        error_append(err, ". What was recorded until then is kept in %s", destination->name);
}
