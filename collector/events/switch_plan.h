/* Decides which events record when threads run and wait. Only the switches are required. The rest
 * need privileges or tracefs. */
#pragma once

#include "collector/events/planned_event.h"

enum sched_level {
    SCHED_LEVEL_NONE,
    SCHED_LEVEL_SWITCHES, /* the switch records alone */
    SCHED_LEVEL_WALL,
};

enum { TRACE_WAKING, TRACE_WAKEUP_NEW, TRACE_SWITCH, SCHED_TRACEPOINTS };

/* A zeroed struct means that nothing is recorded. */
struct switch_plan {
    enum sched_level level;
    struct planned_event switches, stacks;
    /* These are opened on whole CPUs, since a wake-up fires in the waker. All have the same sample
     * type. */
    struct planned_event tracepoints[SCHED_TRACEPOINTS];
    struct planned_event waker_stacks; /* sched_waking again, on the target alone */
    bool has_tracepoints;
    struct error tracepoint_error;
    /* In a PID namespace, a tracepoint's fields and its sample header use different ids for a
     * task. */
    bool in_pid_namespace;
    struct event_list specs;
};

/* `plain` is the attr of an event with no samples, and `sampled` that of one with stacks. The plan
 * must be freed after a failure too. */
bool switch_plan_make(struct switch_plan *plan, enum sched_level level,
                      struct perf_event_attr plain, struct perf_event_attr sampled,
                      struct error *err) MUST_CHECK;
void switch_plan_free(struct switch_plan *plan);

static inline bool switch_plan_has_stacks(const struct switch_plan *plan)
{
    return plan->level == SCHED_LEVEL_WALL && !plan->stacks.refusal;
}

static inline bool switch_plan_has_waker_stacks(const struct switch_plan *plan)
{
    return switch_plan_has_stacks(plan) && plan->has_tracepoints && !plan->waker_stacks.refusal;
}
