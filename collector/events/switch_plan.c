#include "collector/events/switch_plan.h"

#include "collector/events/access.h"
#include "collector/events/event_parser.h"

#include <errno.h>
#include <sys/stat.h>

static bool is_in_pid_namespace(void)
{
    static const ino_t first_namespace = 0xEFFFFFFC; /* the same on every kernel */
    struct stat info;
    return stat("/proc/self/ns/pid", &info) == 0 && info.st_ino != first_namespace;
}

static bool plan_tracepoints(struct switch_plan *plan, struct perf_event_attr base,
                             struct event_sources *sources, struct error *err)
{
    if (!may_trace() || probe_access(ACCESS_WHOLE_CPUS) != 0)
        return error_set(err, EACCES, "they need root");
    static const char *const names[SCHED_TRACEPOINTS] = { [TRACE_WAKINGS] = "sched:sched_waking",
                                                          [TRACE_BIRTHS] = "sched:sched_wakeup_new",
                                                          [TRACE_DEPARTURES] =
                                                              "sched:sched_switch" };
    base.sample_type |= PERF_SAMPLE_RAW;
    base.sample_period = 1;
    for (size_t i = 0; i < SCHED_TRACEPOINTS; i++) {
        if (!event_list_parse(&plan->specs, names[i], sources, err))
            return false;
        plan->tracepoints[i] = event_plan(&vec_last(&plan->specs), base);
        if (plan->tracepoints[i].refusal)
            return explain_refusal(&plan->tracepoints[i], "sample", err);
    }
    return true;
}

bool switch_plan_make(struct switch_plan *plan, enum schedule_detail detail,
                      struct perf_event_attr plain, struct perf_event_attr sampled,
                      struct error *err)
{
    SCOPED(event_sources_close) struct event_sources sources = { 0 };
    plan->detail = detail;
    if (detail == SCHEDULE_NONE)
        return true;
    plan->in_pid_namespace = is_in_pid_namespace();
    if (!event_list_parse(&plan->specs, "dummy:u,context-switches", &sources, err))
        return false;
    struct perf_event_attr switches = plain;
    switches.context_switch = 1;
    plan->switches = event_plan(&plan->specs.items[0], switches);
    if (plan->switches.refusal)
        return explain_no_access(plan->switches.refusal, err);
    if (detail != SCHEDULE_WALL)
        return true;

    sampled.sample_period = 1;
    plan->stacks = event_plan(&plan->specs.items[1], sampled);
    plan->has_tracepoints = plan_tracepoints(plan, plain, &sources, &plan->why_untraced);
    return true;
}

void switch_plan_free(struct switch_plan *plan)
{
    event_list_free(&plan->specs);
}
