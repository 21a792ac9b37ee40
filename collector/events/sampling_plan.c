#include "collector/events/sampling_plan.h"

#include "collector/events/names/event_parser.h"
#include "collector/permissions/perf_access.h"
#include "collector/records/record.h"
#include "collector/unwind/arch.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum {
    GUESSED_RATE = 4000,
    GUESSED_BURST_RATE = 80000,       /* for an event that is sampled each time it happens */
    SHORTEST_CLOCK_PERIOD_NS = 10000, /* the kernel's timer lengthens a shorter one silently */
    PROBE_STACK_BYTES = 4096,
};

static struct perf_event_attr common_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .sample_id_all = 1,
        .disabled = 1,
        .read_format = READ_FORMAT_TIMES,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* Adds an event that the request did not have. Returns NULL on failure. */
static struct event_spec *add_extra(struct sampling_plan *plan, const char *name, struct error *err)
{
    SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
    return event_list_parse(&plan->extras, name, &catalog, err) ? &vec_last(&plan->extras) : NULL;
}

static bool plan_task_records(struct sampling_plan *plan, struct error *err)
{
    const struct event_spec *dummy = add_extra(plan, "dummy:u", err);
    struct perf_event_attr base = common_attr();
    base.mmap = base.mmap2 = base.comm = base.comm_exec = base.task = 1;
    if (!dummy)
        return false;
    plan->tasks = event_plan(dummy, base);
    if (plan->tasks.refusal)
        return explain_no_access(plan->tasks.refusal, err);

    struct perf_event_attr newer = plan->tasks.attr;
    attr_set_flag(&newer, ATTR_BUILD_ID);
    if (perf_probe(&newer, 0, -1) == 0)
        plan->tasks.attr = newer;
    newer.read_format |= READ_FORMAT_LOST;
    if (perf_probe(&newer, 0, -1) == 0)
        plan->tasks.attr = newer;
    return true;
}

static void plan_cgroups(struct sampling_plan *plan)
{
    struct perf_event_attr probe = plan->tasks.attr;
    probe.sample_type |= SAMPLE_TYPE_CGROUP;
    attr_set_flag(&probe, ATTR_CGROUP);
    plan->has_cgroups = perf_probe(&probe, 0, -1) == 0;
    if (plan->has_cgroups)
        attr_set_flag(&plan->tasks.attr, ATTR_CGROUP);
}

static void set_rate(struct perf_event_attr *attr, const struct event_spec *spec,
                     const struct sampling_request *request)
{
    bool has_own = spec->period || spec->frequency;
    uint64_t period = has_own ? spec->period : request->period;
    uint64_t frequency = has_own ? spec->frequency : request->frequency;
    /* Software events and tracepoints come in bursts, which the kernel's frequency mode follows
     * badly. */
    if (!period && !frequency && !event_is_hardware(spec) && !event_is_clock(spec))
        period = 1;
    attr->freq = period == 0;
    if (attr->freq) {
        uint64_t max = (uint64_t)kernel_setting("perf_event_max_sample_rate", DEFAULT_FREQUENCY);
        attr->sample_freq = MIN(frequency ? frequency : DEFAULT_FREQUENCY, max);
    } else {
        attr->sample_period = event_is_clock(spec) ? MAX(period, SHORTEST_CLOCK_PERIOD_NS) : period;
    }
    /* PERF_SAMPLE_PERIOD makes a software event with a fixed period sample every time. That suits a
     * period of 1, where one hit of a tracepoint may count for more, as sched_stat_runtime's does.
     */
    attr->sample_type |= attr->freq || attr->sample_period == 1 ? PERF_SAMPLE_PERIOD : 0;
}

static struct perf_event_attr attr_without_stacks(const struct sampling_plan *plan)
{
    struct perf_event_attr base = common_attr();
    base.read_format = plan->tasks.attr.read_format;
    return base;
}

static struct perf_event_attr attr_with_stacks(const struct sampling_plan *plan)
{
    struct perf_event_attr base = attr_without_stacks(plan);
    base.sample_type |=
        PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    base.sample_type |= plan->has_cgroups ? SAMPLE_TYPE_CGROUP : 0;
    base.sample_regs_user = arch_sample_mask(arch_native());
    base.sample_stack_user = PROBE_STACK_BYTES;
    return base;
}

static struct planned_event plan_samples(const struct sampling_plan *plan,
                                         const struct event_spec *spec,
                                         const struct sampling_request *request)
{
    struct perf_event_attr base = attr_with_stacks(plan);
    base.sample_type |= event_is_tracepoint(spec) && !request->without_fields ? PERF_SAMPLE_RAW : 0;
    set_rate(&base, spec, request);
    return event_plan(spec, base);
}

static bool add_event(struct sampling_plan *plan, const struct event_spec *spec,
                      const struct sampling_request *request, struct error *err)
{
    struct planned_event event = plan_samples(plan, spec, request);
    /* There is no fallback for a precise event or for one type of core. The user asked for those on
     * purpose, and a clock offers neither. */
    if (event.refusal && !is_denial(event.refusal) && event_is_cycles(spec) &&
        !spec->one_core_type && !(spec->modifiers.precision && event.refusal != ENOENT)) {
        const struct event_modifiers *given = &spec->modifiers;
        struct event_spec *clock = add_extra(plan,
                                             given->user == given->kernel ? "cpu-clock"
                                             : given->user                ? "cpu-clock:u"
                                                                          : "cpu-clock:k",
                                             err);
        if (!clock)
            return false;
        clock->joins_group = spec->joins_group;
        clock->period = spec->period;
        clock->frequency = spec->frequency;
        event = plan_samples(plan, clock, request);
    }
    if (event.refusal)
        return explain_refusal(&event, "sample", err);
    return vec_push(&plan->events, event) || error_no_memory(err);
}

/* Wall time needs a clock event that samples the thread in both user space and the kernel. */
static bool choose_clock(struct sampling_plan *plan, const struct sampling_request *request,
                         struct error *err)
{
    for (; plan->clock_event < plan->events.count; plan->clock_event++) {
        const struct event_spec *spec = &plan->events.items[plan->clock_event].spec;
        if (event_is_clock(spec) && !event_has_levels(spec))
            return true;
    }
    struct event_spec *clock = add_extra(plan, "cpu-clock", err);
    if (clock) /* -c is meant for the events that were named */
        clock->frequency = request->frequency ? request->frequency : DEFAULT_FREQUENCY;
    return clock && add_event(plan, clock, request, err);
}

static void estimate_rate(struct sampling_plan *plan)
{
    uint64_t guess = 0;
    vec_each(event, &plan->events) {
        const struct perf_event_attr *attr = &event->attr;
        if (attr->freq)
            plan->samples_per_second += attr->sample_freq;
        else if (event_is_clock(&event->spec))
            plan->samples_per_second += NS_PER_SECOND / attr->sample_period;
        else
            guess = MAX(guess, attr->sample_period == 1 ? GUESSED_BURST_RATE : GUESSED_RATE);
    }
    plan->samples_per_second += guess;
    plan->rate_is_guessed = guess > 0;
}

/* Cycles and instructions are counted only if the hardware counters are in use already and have
 * spare capacity, so that they never cause a sampled event to be multiplexed. */
static bool plan_counters(struct sampling_plan *plan, const struct target *target,
                          struct error *err)
{
    size_t first = plan->extras.count, hardware = 0;
    vec_each(event, &plan->events)
        hardware += event_is_hardware(&event->spec);
    if (!add_extra(plan, target->kind == TARGET_CPUS ? "cpu-clock" : "task-clock", err) ||
        !add_extra(plan, "context-switches,cpu-migrations,page-faults", err) ||
        (hardware == 1 && !add_extra(plan, "cycles,instructions", err)))
        return false;
    for (size_t i = first; i < plan->extras.count; i++)
        if (!counters_plan(&plan->counters, &plan->extras.items[i]))
            return error_no_memory(err);
    return true;
}

bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        const struct target *target, struct error *err)
{
    if (!plan_task_records(plan, err))
        return false;
    if (request->with_cgroups)
        plan_cgroups(plan);
    plan->inherit = choose_inheritance(target);
    vec_each(spec, &request->events)
        if (!add_event(plan, spec, request, err))
            return false;
    if ((request->sched_level == SCHED_LEVEL_WALL && !choose_clock(plan, request, err)) ||
        !switch_plan_make(&plan->switches, request->sched_level, attr_without_stacks(plan),
                          attr_with_stacks(plan), err))
        return false;
    estimate_rate(plan);
    return request->without_counters || plan_counters(plan, target, err);
}

void sampling_plan_free(struct sampling_plan *plan)
{
    vec_free(&plan->events);
    switch_plan_free(&plan->switches);
    counters_free(&plan->counters);
    event_list_free(&plan->extras);
}
