#include "collector/events/switch_plan.h"

#include "collector/events/names/event_parser.h"
#include "collector/permissions/perf_access.h"

#include <errno.h>

static bool plan_tracepoints(struct switch_plan *plan, struct perf_event_attr base,
                             struct event_catalog *catalog, struct error *err)
{
    if (!may_trace() || probe_access(ACCESS_WHOLE_CPUS) != 0)
        return error_set(err, EACCES, "they need root");
    static const char *const names[SCHED_TRACEPOINTS] = { [TRACE_WAKING] = "sched:sched_waking",
                                                          [TRACE_WAKEUP_NEW] =
                                                              "sched:sched_wakeup_new",
                                                          [TRACE_SWITCH] = "sched:sched_switch" };
    base.sample_type |= PERF_SAMPLE_RAW;
    base.sample_period = 1;
    for (size_t i = 0; i < SCHED_TRACEPOINTS; i++) {
        if (!event_list_parse(&plan->specs, names[i], catalog, err))
            return false;
        plan->tracepoints[i] = event_plan(&vec_last(&plan->specs), base);
        if (plan->tracepoints[i].refusal)
            return explain_refusal(&plan->tracepoints[i], "sample", err);
    }
    return true;
}

bool switch_plan_make(struct switch_plan *plan, enum sched_level level,
                      struct perf_event_attr plain, struct perf_event_attr sampled,
                      struct error *err)
{
    SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
    plan->level = level;
    if (level == SCHED_LEVEL_NONE)
        return true;
    plan->in_pid_namespace = has_own_pid_namespace();
    if (!event_list_parse(&plan->specs, "dummy:u,context-switches", &catalog, err))
        return false;
    struct perf_event_attr switches = plain;
    switches.context_switch = 1;
    plan->switches = event_plan(&plan->specs.items[0], switches);
    if (plan->switches.refusal)
        return explain_no_access(plan->switches.refusal, err);
    if (level != SCHED_LEVEL_WALL)
        return true;

    sampled.sample_period = 1;
    plan->stacks = event_plan(&plan->specs.items[1], sampled);
    plan->has_tracepoints = plan_tracepoints(plan, plain, &catalog, &plan->tracepoint_error);
    sampled.sample_type |= PERF_SAMPLE_RAW;
    if (plan->has_tracepoints)
        plan->waker_stacks = event_plan(&plan->tracepoints[TRACE_WAKING].spec, sampled);
    return true;
}

void switch_plan_free(struct switch_plan *plan)
{
    event_list_free(&plan->specs);
}
