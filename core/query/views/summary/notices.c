#include "core/query/views/summary/notices.h"

#include "core/base/text.h"
#include "core/query/views/summary/interpreters.h"

#include <math.h>
#include <string.h>

static bool misses_processes(const struct profile *profile)
{
    vec_each(notice, &profile->notices)
        if (after_prefix(profile_string(profile, notice->kind), NOTICE_UNRECORDED))
            return true;
    return false;
}

static void explain_no_samples(const struct assessment *a, struct finding *f)
{
    double duration = (double)profile_fact_number(a->profile, FACT_DURATION_NS, -1);
    double paused = (double)profile_fact_number(a->profile, FACT_PAUSED_NS, 0);
    duration -= paused;
    double period = a->timer.period_ns > 0 ? a->timer.period_ns : (double)NS_PER_MS;
    *f = (struct finding){ .kind = "no_samples", .text = "The profile has no samples" };
    if (a->profile->ending == PROFILE_GROWING) {
        APPEND(f->text, " yet. Only running code is sampled.");
    } else if (a->profile->thread_states.count && !a->timer.name) {
        APPEND(f->text, ", only the times at which threads ran and waited.");
        APPEND(f->remedy, "`hearth timechart` and `hearth sched latency` show those, and "
                          "`hearth record --wall` adds stacks.");
    } else if (a->lost_samples > 0) {
        APPEND(f->text, ": all of them were lost.");
    } else if (paused > 0 && duration < period) {
        APPEND(f->text, ": the recording was paused the whole time.");
        APPEND(f->remedy, "Use a shorter --delay, or resume it with SIGUSR2.");
    } else if (!a->timer.name && a->profile->counters.count) {
        APPEND(f->text, ": the sampled event did not happen, or not often enough.");
        APPEND(f->remedy, "`hearth stat -e` counts an event, and -c 1 samples it each time.");
    } else if (a->cpu_time >= 10 * period) {
        APPEND(f->text, ", though the program used %s of CPU time.",
               duration_text(a->cpu_time).text);
    } else if (misses_processes(a->profile)) {
        APPEND(f->text, " of the processes that could be recorded.");
    } else if (duration >= 100 * period && a->cpu_time < duration / 10) {
        APPEND(f->text,
               ": the program was idle for the %s recorded, and only running code is "
               "sampled.",
               duration_text(duration).text);
        APPEND(f->remedy, "Record while it is doing work, or add --wall to see where it waits.");
    } else if (duration >= 0 || a->cpu_time >= 0) {
        APPEND(f->text, ": the run was too short (%s%s)",
               duration_text(a->cpu_time >= 0 ? a->cpu_time : duration).text,
               a->cpu_time >= 0 ? " of CPU time" : "");
        if (a->timer.period_ns > 0)
            APPEND(f->text, " for one sample every %s", duration_text(a->timer.period_ns).text);
        APPEND(f->text, ".");
        APPEND(f->remedy, "Give the program more work, or sample more often, as with -F 10000.");
    } else {
        APPEND(f->text, ": the program was idle, or the recording too short.");
        APPEND(f->remedy, "Record for longer, while the program is doing work.");
    }
}

bool describe_ending(const struct profile *profile, struct finding *f)
{
    struct short_text offset = count_text((int64_t)profile->ending_offset);
    if (profile->ending == PROFILE_DAMAGED) {
        *f = (struct finding){ .kind = "damaged", .remedy = "Copy or record it again." };
        APPEND(f->text, "The file is damaged at byte %s; only what comes before is shown.",
               offset.text);
    } else if (profile->ending == PROFILE_UNFINISHED) {
        *f = (struct finding){
            .kind = "unfinished",
            .remedy = "If it is still being recorded, open it again later; otherwise copy it again."
        };
        APPEND(f->text, "The file is unfinished; only the data in its first %s bytes is shown.",
               offset.text);
    }
    return profile->ending == PROFILE_DAMAGED || profile->ending == PROFILE_UNFINISHED;
}

/* To sample at a frequency, the kernel estimates each period, and the estimate can be far off. */
bool notice_rough_weights(const struct assessment *a, const struct event *event,
                          struct amount total)
{
    static const double max_difference = 0.2;
    const char *name = profile_string(a->profile, event->name);
    const struct counter *counter = counter_of(a->profile, name);
    if (!event->frequency || name == a->timer.name || !total.samples || !counter ||
        strcmp(profile_string(a->profile, event->unit), UNIT_COUNT) != 0 ||
        fabs((double)total.weight - (double)counter->value) <=
            max_difference * (double)counter->value)
        return true;
    struct finding f = { 0 };
    APPEND(
        f.text,
        "The samples of %.80s add up to %s, but the counter shows %s, so shares are approximate.",
        name, count_text(total.weight).text,
        count_text((int64_t)MIN(counter->value, (uint64_t)INT64_MAX)).text);
    return add_notice(a->quality, "rough_weights", f.text,
                      "Sample at a fixed period, with -c instead of -F.");
}

bool gather_notices(const struct assessment *a)
{
    const struct profile *p = a->profile;
    struct finding f = { 0 };
    if (describe_ending(p, &f) && !add_notice(a->quality, f.kind, f.text, f.remedy))
        return false;
    if (a->samples == 0 && !a->has_waits && !a->has_allocations) {
        explain_no_samples(a, &f);
        if (!add_notice(a->quality, f.kind, f.text, f.remedy))
            return false;
    }
    if (a->lost_task_records > 0 &&
        !add_notice(a->quality, "lost_task_records",
                    "Records of mappings and thread names were lost, so some names may be missing "
                    "or wrong.",
                    "Sample less often with -F."))
        return false;
    vec_each(notice, &p->notices)
        if (!add_notice(a->quality, profile_string(p, notice->kind),
                        profile_string(p, notice->text), profile_string(p, notice->remedy)))
            return false;
    return notice_interpreters(a);
}
