/* Settles the events that tell when threads run and wait. Only the switches are needed; the rest
 * take rights or a tracefs. */
#pragma once

#include "collector/events/planned_event.h"

enum schedule_detail {
    SCHEDULE_NONE,
    SCHEDULE_SWITCHES, /* the switch records alone */
    SCHEDULE_WALL,
};

enum { TRACE_WAKINGS, TRACE_BIRTHS, TRACE_DEPARTURES, SCHED_TRACEPOINTS };

/* Zero-initialised means SCHEDULE_NONE. */
struct switch_plan {
    enum schedule_detail detail;
    struct planned_event switches, stacks;
    /* Of whole CPUs, since a wake-up fires in the waker. They are alike in their sample type. */
    struct planned_event tracepoints[SCHED_TRACEPOINTS];
    bool has_tracepoints;
    struct error why_untraced;
    /* A tracepoint's fields then name tasks by other numbers than its samples do. */
    bool in_pid_namespace;
    struct event_list specs;
};

/* `plain` is the attr of an event with no samples, and `sampled` that of one with stacks. The plan
 * must be freed after a failure too. */
bool switch_plan_make(struct switch_plan *plan, enum schedule_detail detail,
                      struct perf_event_attr plain, struct perf_event_attr sampled,
                      struct error *err) MUST_CHECK;
void switch_plan_free(struct switch_plan *plan);

static inline bool switch_plan_has_stacks(const struct switch_plan *plan)
{
    return plan->detail == SCHEDULE_WALL && !plan->stacks.refusal;
}
