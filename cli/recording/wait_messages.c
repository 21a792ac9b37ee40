#include "cli/recording/wait_messages.h"

#include "cli/base/command.h"
#include "collector/events/access.h"
#include "core/base/text.h"
#include "core/query/summary/wall_quality.h"
#include "core/query/wall_events.h"

void say_limits_on_waits(const struct record_settings *settings, const struct sampling_plan *plan)
{
    const struct target *target = &settings->recorder.target;
    if (settings->of_scheduler && target->kind == TARGET_COMMAND && !target->per_task)
        say("recording only the command's own threads; to add every other task, wake-ups with the "
            "delays that follow them, and I/O wait, %s",
            remedy_for_full_rights().text);
    if (plan->switches.detail != SCHEDULE_NONE && target->cpus.count)
        say("threads are followed on every CPU, since one that leaves may run on another; -C "
            "limits where stacks are taken");
}

static void add_share(struct buffer *out, double share, const char *what)
{
    if (share > 0)
        buffer_printf(out, "%s%s %s", out->size ? ", " : "", percent_text(share).text, what);
}

void say_how_time_divided(const struct profile *profile)
{
    double by_kind[THREAD_STATE_KINDS] = { 0 }, whole = 0;
    sum_thread_states(profile, by_kind);
    for (size_t kind = THREAD_RUNNING; kind < THREAD_UNKNOWN; kind++)
        whole += by_kind[kind];
    if (whole == 0)
        return;
    SCOPED(buffer_free) struct buffer text = { 0 };
    add_share(&text, by_kind[THREAD_RUNNING] / whole, "running");
    add_share(&text, by_kind[THREAD_RUNNABLE] / whole, "waiting for a CPU");
    add_share(&text, by_kind[THREAD_SLEEPING] / whole, "sleeping");
    add_share(&text, by_kind[THREAD_IO_WAIT] / whole, "in I/O wait");
    struct unseen_time t;
    if (unseen_time_measure(&t, profile) && t.running + t.waiting > 0)
        buffer_printf(&text, "; %s has no stack",
                      percent_text((t.unseen_running + t.unseen_waiting) / whole).text);
    say("of the threads' %s: %s", duration_text(whole).text, buffer_text(&text));
}

/* A profile with no samples has a notice of its own. */
void suggest_wall_if_idle(const struct profile *profile, int64_t recorded_ns)
{
    static const int64_t least_idle_ns = 200 * NS_PER_MS;
    int64_t cpu_time = profile_fact_number(profile, FACT_CPU_TIME_NS, INT64_MAX);
    if (cpu_time < recorded_ns / 2 && recorded_ns - cpu_time >= least_idle_ns &&
        first_sampled_event(profile))
        say("the program was on a CPU for only %s of %s; `--wall` shows where it waited",
            duration_text((double)cpu_time).text, duration_text((double)recorded_ns).text);
}
