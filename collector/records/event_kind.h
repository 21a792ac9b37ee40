/* Describes a perf event in the terms of the profile, for recordings and perf.data files alike. */
#pragma once

#include "core/profile/event_names.h"

#include <linux/perf_event.h>

/* Sets the event's kind, measure and flags. Its name and unit must be set. The attr decides
 * wherever it can, since a user may rename an event. Only the name says what a PMU's own event
 * counts. */
static inline void event_classify_by_attr(const struct profile *profile, struct event *event,
                                          const struct perf_event_attr *attr)
{
    event_classify_by_name(profile, event);
    bool is_software = attr->type == PERF_TYPE_SOFTWARE;
    if (is_software &&
        (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK))
        event->measure = MEASURES_CPU_TIME;
    else if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
        event->measure = MEASURES_CYCLES;
    else if (event->measure != MEASURES_CYCLES && event->measure != MEASURES_SOME_CYCLES)
        event->measure = MEASURES_OTHER;
    event->kind = EVENT_SAMPLED;
    event->flags = (is_software ? EVENT_IS_SOFTWARE : 0) |
                   (attr->exclude_kernel && !attr->exclude_user ? EVENT_IS_USER_ONLY : 0);
}
