#include "cli/recording/messages.h"

#include "cli/command.h"
#include "cli/quality_text.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

void say_recording_began(const struct record_settings *settings, const struct sampling_plan *plan)
{
    const struct sampling_request *asked = &settings->recorder.sampling;
    if (asked->frequency > plan->frequency && asked->frequency != UINT64_MAX)
        say("sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate allows",
            plan->frequency);
    if (asked->period != plan->period)
        say("sampling every %" PRIu64 " ns, the shortest period of the kernel's timer",
            plan->period);
    if (asked->stack_bytes > plan->samples.sample_stack_user)
        say("copying %u bytes of stack, the most that `ulimit -l` leaves room for",
            plan->samples.sample_stack_user);
    if (!settings->command && !settings->duration_ns)
        say("recording %s; Ctrl-C stops", settings->recorder.description);
}

void say_recording_ended(struct recorder *recorder, const struct destination *destination,
                         const struct launch *ended)
{
    const struct profile *profile = recorder_builder(recorder)->profile;
    const struct sampling_plan *plan = recorder_plan(recorder);
    const struct samples *samples = &profile->events.items[0].samples;
    uint64_t count = 0;
    for (size_t row = 0; row < samples->rows; row++)
        count += samples_count_at(samples, row);

    if (ended && ended->fatal_signal)
        say("%s was killed by signal %d (%s)", ended->name, ended->fatal_signal,
            strsignal(ended->fatal_signal));
    else if (ended && ended->status)
        say("%s exited with status %d", ended->name, ended->status);
    say("wrote %" PRIu64 " %s sample%s over %.2f s to %s (%.1f KB)", count, plan->event.name,
        count == 1 ? "" : "s", (double)profile_fact_number(profile, FACT_DURATION_NS, 0) / 1e9,
        destination->name, (double)recorder_bytes_written(recorder) / 1024);
    print_quality_warnings(stderr, profile, plan->kernel_denied);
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
