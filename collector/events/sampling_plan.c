#include "collector/events/sampling_plan.h"

#include "collector/events/access.h"
#include "collector/unwind/arch.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <time.h>

enum {
    GUESSED_RATE = 4000,
    SHORTEST_CLOCK_PERIOD_NS = 10000, /* the kernel's timer lengthens a shorter one silently */
    PROBE_STACK_BYTES = 4096,
    /* Newer than the oldest kernel headers that hearth builds with. */
    FORMAT_LOST = 1 << 4,   /* Linux 6.0 */
    BUILD_ID_FLAG_BIT = 34, /* Linux 5.12 */
};

/* 0, or the errno of opening the event. */
static int probe(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    SCOPED(close_fd) int fd = perf_open(attr, pid, cpu, 0);
    return fd < 0 ? errno : 0;
}

static void set_build_id_flag(struct perf_event_attr *attr)
{
    char *flags = (char *)&attr->read_format + sizeof attr->read_format;
    flags[BUILD_ID_FLAG_BIT / 8] |= 1 << BUILD_ID_FLAG_BIT % 8;
}

static struct perf_event_attr common_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .sample_id_all = 1,
        .disabled = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* As a task clock, this event also counts all of the target's CPU time, sampled or not. */
static bool plan_task_records(struct perf_event_attr *attr, struct error *err)
{
    *attr = common_attr();
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_TASK_CLOCK;
    attr->exclude_kernel = attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    int code = probe(attr, 0, -1);
    if (code)
        return explain_no_access(code, err);

    struct perf_event_attr newer = *attr;
    set_build_id_flag(&newer);
    if (probe(&newer, 0, -1) == 0)
        *attr = newer;
    newer.read_format = FORMAT_LOST;
    if (probe(&newer, 0, -1) == 0)
        *attr = newer;
    return true;
}

static void fill_sample_attr(struct sampling_plan *plan)
{
    struct perf_event_attr *attr = &plan->samples;
    *attr = common_attr();
    attr->type = plan->event.type;
    attr->config = plan->event.config;
    attr->read_format = plan->tasks.read_format;
    attr->sample_type |=
        PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = arch_sample_mask(arch_native());
    attr->sample_stack_user = PROBE_STACK_BYTES;
    attr->exclude_user = plan->event.kernel_only;
    attr->exclude_kernel = attr->exclude_callchain_kernel =
        plan->event.user_only || plan->kernel_denied;
    attr->exclude_guest = 1;
    /* With a fixed period, PERF_SAMPLE_PERIOD would make software events sample every time. */
    attr->freq = plan->period == 0;
    attr->sample_period = attr->freq ? plan->frequency : plan->period;
    attr->sample_type |= attr->freq ? PERF_SAMPLE_PERIOD : 0;
}

static bool plan_samples(struct sampling_plan *plan, struct error *err)
{
    for (;;) {
        fill_sample_attr(plan);
        int code = probe(&plan->samples, 0, -1);
        if (code == 0)
            return true;
        bool denied = code == EACCES || code == EPERM;
        if (denied && !plan->samples.exclude_kernel && !plan->event.kernel_only)
            plan->kernel_denied = true;
        else if (!denied && event_is_cycles(&plan->event))
            event_use_cpu_clock(&plan->event);
        else
            return explain_refused_event(code, plan->event.name, err);
    }
}

bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        struct error *err)
{
    *plan = (struct sampling_plan){ .event = request->event, .period = request->period };
    if (!plan->period) {
        uint64_t most = (uint64_t)kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
        plan->frequency = MIN(request->frequency ? request->frequency : DEFAULT_FREQUENCY, most);
    }
    if (!plan_task_records(&plan->tasks, err) || !plan_samples(plan, err))
        return false;

    plan->samples_a_second = plan->period ? GUESSED_RATE : plan->frequency;
    if (plan->period && event_is_clock(&plan->event)) {
        plan->samples.sample_period = plan->period = MAX(plan->period, SHORTEST_CLOCK_PERIOD_NS);
        plan->samples_a_second = NS_PER_SECOND / plan->period;
    }
    plan->whole_cpus_allowed = probe(&plan->samples, -1, sched_getcpu()) == 0;
    return true;
}
