#include "core/query/views/summary/quality.h"

#include "core/profile/heap.h"
#include "core/query/select/selection.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/summary/heap_findings.h"
#include "core/query/views/summary/missed_samples.h"
#include "core/query/views/summary/notices.h"
#include "core/query/views/summary/stack_findings.h"
#include "core/query/views/summary/wall_time.h"

#include <math.h>
#include <string.h>

static bool measure_stacks(struct assessment *a, const struct event *event, bool is_first)
{
    struct quality *quality = a->quality;
    struct stack_quality stacks;
    if (!stack_quality_measure(&stacks, a->profile, event))
        return false;
    if (is_first || stacks.truncated > quality->max_truncated.truncated)
        quality->max_truncated = stacks;
    if (is_first || stacks.unnamed_leaves > quality->max_unnamed.unnamed_leaves)
        quality->max_unnamed = stacks;
    quality->max_unread_script = fmax(quality->max_unread_script, stacks.unread_script);
    quality->max_unmatched_callee = fmax(quality->max_unmatched_callee, stacks.unmatched_callee);
    return true;
}

/* The wall-time event repeats the stacks of the other events, so it is measured only if there is no
 * off-cpu event. */
static bool measure_waits(struct assessment *a)
{
    const struct event *waits = NULL;
    vec_each(event, &a->profile->events)
        if (event->samples.rows && event_has_waits(a->profile, event) &&
            (!waits || event_is_off_cpu(a->profile, event)))
            waits = event;
    a->has_waits = waits != NULL;
    return !waits || measure_stacks(a, waits, a->samples == 0);
}

static bool measure_allocations(struct assessment *a)
{
    vec_each(event, &a->profile->events) {
        if (!event->samples.rows || !event_is_of_heap(event))
            continue;
        a->has_allocations = true;
        return measure_stacks(a, event, a->samples == 0 && !a->has_waits);
    }
    return true;
}

bool quality_assess(struct quality *quality, const struct profile *profile, struct error *err)
{
    struct assessment a = { profile, quality, .timer = profile_timer(profile) };
    a.cpu_time = (double)profile_fact_number(profile, FACT_CPU_TIME_NS, -1);
    vec_each(event, &profile->events) {
        struct amount total;
        if (!event_total(profile, event, &total, err))
            return false;
        if (event_has_waits(profile, event) || event_is_of_heap(event))
            continue;
        if (a.samples == 0 && total.samples && !measure_stacks(&a, event, true))
            return error_no_memory(err);
        a.samples += (double)total.samples;
        if (!notice_rough_weights(&a, event, total))
            return error_no_memory(err);
    }
    if (!measure_waits(&a) || !measure_allocations(&a))
        return error_no_memory(err);
    vec_each(loss, &profile->losses) {
        double amount = fmax((double)loss->amount, 0);
        a.lost_task_records += loss->kind == LOSS_TASK_RECORDS ? amount : 0;
        a.throttled_time += loss->kind == LOSS_THROTTLED_NS ? amount : 0;
    }
    quality->lost_samples = profile_lost_samples(profile);
    a.lost_samples = (double)quality->lost_samples;
    const char *format = profile_fact_text(profile, FACT_IMPORTED_FROM);
    bool records_losses = !format[0] || strcmp(format, "perf.data") == 0;
    if (records_losses || a.lost_samples > 0)
        assess_lost(&a);
    if (records_losses || a.throttled_time > 0)
        assess_throttled(&a);
    assess_truncated(&a);
    assess_unnamed(&a);
    assess_scripts(&a);
    assess_unsampled(&a);
    if (!assess_wall_time(&a) || !gather_notices(&a) || !notice_unexplained_rss(&a))
        return error_no_memory(err);
    return true;
}

void quality_free(struct quality *quality)
{
    vec_each(notice, &quality->notices) {
        free(notice->text);
        free(notice->remedy);
    }
    vec_free(&quality->notices);
}
