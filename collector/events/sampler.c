#include "collector/events/sampler.h"

#include "collector/events/access.h"
#include "collector/events/cgroup.h"
#include "collector/process/id_list.h"
#include "collector/process/proc_scan.h"
#include "core/base/io.h"
#include "core/base/map.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

enum {
    ATTACH_PASSES = 4,
    /* While tasks and mappings come and go, a new binary must be opened before it can be deleted.
     * Otherwise waking up is a quarter of the recorder's CPU time, and a filling ring does it. */
    EAGER_INTERVAL_MS = 10,
    CALM_INTERVAL_MS = 25,
    EAGER_FOR_MS = 100,
};

struct ring_joiner {
    struct sampler *sampler;
    const struct ring *ring;
    const char *filter;
};

static bool join_ring(void *context, int fd, uint32_t slot, struct error *err)
{
    const struct ring_joiner *joiner = context;
    uint64_t id;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, joiner->ring->fd) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_errno(err, "cannot join an event to its buffer");
    /* A filter only saves work: the reader looks at the same field. */
    if (joiner->filter)
        ioctl(fd, PERF_EVENT_IOC_SET_FILTER, joiner->filter);
    return slot >= joiner->sampler->plan.events.count ||
           map_put(&joiner->sampler->rings.event_by_id, id, slot) || error_no_memory(err);
}

static bool place_on_each_cpu(struct ring_joiner joiner, enum ring_role role, struct placement what,
                              struct place where, struct error *err)
{
    struct sampler *sampler = joiner.sampler;
    what.set = &sampler->events;
    what.use = role == RING_TASKS         ? USE_TASK_RECORDS
               : role == RING_WAIT_STACKS ? USE_WAIT_STACKS
                                          : USE_SAMPLES;
    what.on_open = join_ring;
    what.context = &joiner;
    bool has_stacks = role == RING_SAMPLES || role == RING_WAIT_STACKS;
    for (size_t i = 0; i < sampler->cpus.count; i++) {
        if (has_stacks && !id_list_has(&sampler->sampled_cpus, sampler->cpus.items[i]))
            continue;
        where.cpu = (int)sampler->cpus.items[i];
        joiner.ring = rings_get(&sampler->rings, i, role);
        if (!place_events(&what, where, err))
            return false;
    }
    return true;
}

static uint32_t slot_of(const struct sampler *sampler, enum ring_role role)
{
    return (uint32_t)(sampler->readings.count - RING_ROLES + role);
}

/* For an event that is none of the profile's. */
static bool place_helper(struct ring_joiner joiner, enum ring_role role,
                         const struct planned_event *event, struct place where, struct error *err)
{
    struct placement what = { .first_slot = slot_of(joiner.sampler, role), event, 1 };
    return role >= joiner.sampler->rings.roles || place_on_each_cpu(joiner, role, what, where, err);
}

static bool place_task_records(struct sampler *sampler, struct place where, struct error *err)
{
    return place_helper((struct ring_joiner){ sampler }, RING_TASKS, &sampler->plan.tasks, where,
                        err);
}

static bool place_switches(struct sampler *sampler, struct place where, struct error *err)
{
    const struct switch_plan *plan = &sampler->plan.switches;
    struct ring_joiner joiner = { sampler };
    return place_helper(joiner, RING_SWITCHES, &plan->switches, where, err) &&
           place_helper(joiner, RING_WAIT_STACKS, &plan->stacks, where, err);
}

/* All that a departure adds to its switch is whether the wait is uninterruptible, except in a PID
 * namespace, where it also gives the other number of its thread. */
static bool place_tracepoints(struct sampler *sampler, struct error *err)
{
    const struct switch_plan *plan = &sampler->plan.switches;
    for (size_t i = 0; plan->has_tracepoints && i < SCHED_TRACEPOINTS; i++) {
        bool filters = i == TRACE_DEPARTURES && !plan->in_pid_namespace;
        struct ring_joiner joiner = { sampler, .filter = filters ? "prev_state & 2" : NULL };
        if (!place_helper(joiner, RING_SWITCHES, &plan->tracepoints[i], (struct place){ -1 }, err))
            return false;
    }
    return true;
}

static bool place_samples(struct sampler *sampler, size_t first, size_t count, struct place where,
                          struct error *err)
{
    struct placement what = { .first_slot = (uint32_t)first,
                              &sampler->plan.events.items[first],
                              count };
    return place_on_each_cpu((struct ring_joiner){ sampler }, RING_SAMPLES, what, where, err);
}

static bool place_on_task(struct sampler *sampler, struct place where, struct error *err)
{
    sampler->rings.tasks++;
    return place_task_records(sampler, where, err) && place_switches(sampler, where, err) &&
           place_samples(sampler, 0, sampler->plan.events.count, where, err);
}

/* Threads may start while their siblings are being attached, so the list is read until it holds
 * no new one. A late thread may have inherited events already, and so be sampled twice. */
static bool attach_process(struct sampler *sampler, uint32_t pid, struct map *attached,
                           struct error *err)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%u/task", pid);
    size_t live = 0;
    for (size_t pass = 0, before = SIZE_MAX; pass < ATTACH_PASSES && live != before; pass++) {
        SCOPED(vec_release) u32_vec tids = { 0 };
        if (!id_list_read_folder(&tids, folder))
            return live > 0 || explain_no_task_access(errno, "process", pid, err);
        before = live;
        vec_each(tid, &tids) {
            if (map_get(attached, *tid) != MAP_ABSENT) {
                live += pass == 0;
                continue;
            }
            struct place where = { .pid = (pid_t)*tid, .inherit = sampler->plan.inherit };
            if (!map_put(attached, *tid, 0))
                return error_no_memory(err);
            if (place_on_task(sampler, where, err)) {
                live++;
                sampler->may_sample_twice |= pass > 0;
            } else if (err->code != ESRCH) {
                return false;
            }
        }
    }
    *err = (struct error){ 0 };
    return live > 0 || explain_no_task_access(ESRCH, "process", pid, err);
}

/* The same holds for children that start while their relatives are being attached. The first list
 * is made before any has events to pass on. */
static bool attach_families(struct sampler *sampler, const struct target *target, struct error *err)
{
    SCOPED(map_free) struct map attached = { 0 };
    SCOPED(vec_release) u32_vec descendants = { 0 };
    if (!target->no_inherit && !proc_add_descendants(&descendants, &target->ids))
        return error_no_memory(err);
    vec_each(pid, &target->ids)
        if (!attach_process(sampler, *pid, &attached, err))
            return false;
    for (size_t pass = 0, next = 0; !target->no_inherit && pass < ATTACH_PASSES; pass++) {
        for (; next < descendants.count; next++) {
            uint32_t pid = descendants.items[next];
            if (!attach_process(sampler, pid, &attached, err)) {
                if (!pass_over_descendant(pid, &sampler->refused, err))
                    return false;
            } else if (vec_push(&sampler->attached, pid)) {
                sampler->may_sample_twice |= pass > 0;
            } else {
                return error_no_memory(err);
            }
        }
        if (!proc_add_descendants(&descendants, &target->ids))
            return error_no_memory(err);
        if (next == descendants.count)
            break;
    }
    return true;
}

static bool attach_thread(struct sampler *sampler, uint32_t tid, struct error *err)
{
    if (place_on_task(sampler, (struct place){ .pid = (pid_t)tid }, err))
        return true;
    return (err->code == ESRCH || is_denial(err->code)) &&
           explain_no_task_access(err->code, "thread", tid, err);
}

static bool is_timer(const planned_events *events, size_t index)
{
    const struct event_spec *spec = &events->items[index].spec;
    bool leads_group = index + 1 < events->count && events->items[index + 1].spec.joins_group;
    return (event_is_clock(spec) || event_is_cycles(spec)) && !spec->joins_group && !leads_group;
}

bool sampler_counts_foreign(const struct sampler *sampler, size_t event)
{
    return sampler->sees_foreign_tasks && is_timer(&sampler->plan.events, event);
}

/* A task's own timer starts afresh with the task, so one that lives for less than a period is never
 * sampled. Where it is allowed, a command is therefore sampled by the timers of whole CPUs. */
static bool place_on_command(struct sampler *sampler, const struct target *target,
                             bool starts_paused, struct error *err)
{
    planned_events *events = &sampler->plan.events;
    struct place command = { (pid_t)target->ids.items[0], .inherit = sampler->plan.inherit,
                             .starts_on_exec = true };
    sampler->rings.tasks++;
    if (!place_task_records(sampler, command, err))
        return false;
    command.starts_on_exec = !starts_paused;
    if (!place_switches(sampler, command, err))
        return false;
    bool whole_cpus = !target->per_task && probe_access(ACCESS_WHOLE_CPUS) == 0;
    for (size_t first = 0, end; first < events->count; first = end) {
        for (end = first + 1; end < events->count && events->items[end].spec.joins_group;)
            end++;
        struct place where = command;
        if (whole_cpus && is_timer(events, first)) {
            where = (struct place){ -1 };
            events->items[first].attr.exclude_idle |= event_is_clock(&events->items[first].spec);
            sampler->per_task = false;
            sampler->sees_foreign_tasks = sampler->rings.skips_strangers = true;
        }
        if (!place_samples(sampler, first, end - first, where, err))
            return false;
    }
    return true;
}

/* A task may enter a cgroup with mappings that it made outside, so task records come from all. */
static bool place_on_cpus(struct sampler *sampler, const char *cgroup, struct error *err)
{
    SCOPED(close_fd) int folder = cgroup ? cgroup_open(cgroup, err) : -1;
    struct place samples = { folder, .in_cgroup = cgroup != NULL };
    return (!cgroup || folder >= 0) && place_task_records(sampler, (struct place){ -1 }, err) &&
           place_switches(sampler, samples, err) &&
           place_samples(sampler, 0, sampler->plan.events.count, samples, err);
}

static bool place_on_target(struct sampler *sampler, const struct target *target,
                            bool starts_paused, struct error *err)
{
    sampler->per_task = target->kind != TARGET_CPUS;
    sampler->rings.skips_children = target->no_inherit || target->kind == TARGET_THREADS;
    vec_each(id, &target->ids)
        if (!vec_push(&sampler->attached, *id))
            return error_no_memory(err);
    if (target->kind == TARGET_CPUS)
        return place_on_cpus(sampler, target->cgroup, err);
    if (target->kind == TARGET_COMMAND)
        return place_on_command(sampler, target, starts_paused, err);
    if (target->kind == TARGET_PROCESSES)
        return attach_families(sampler, target, err);
    vec_each(tid, &target->ids)
        if (!attach_thread(sampler, *tid, err))
            return false;
    return true;
}

static void choose_stack_copy(struct sampler *sampler, uint32_t wanted)
{
    struct sampling_plan *plan = &sampler->plan;
    if (switch_plan_has_stacks(&plan->switches)) {
        size_t size = rings_get(&sampler->rings, 0, RING_WAIT_STACKS)->size;
        plan->switches.stacks.attr.sample_stack_user =
            wanted ? (uint32_t)MIN(wanted, size / 4) : ring_wait_stack_copy(size);
    }
    size_t ring_size = rings_get(&sampler->rings, 0, RING_SAMPLES)->size;
    if (!wanted)
        wanted = plan->rate_is_guessed ? ring_burst_stack_copy(ring_size, plan->samples_a_second)
                                       : ring_stack_copy(ring_size, plan->samples_a_second);
    plan->stack_bytes = (uint32_t)MIN(wanted, ring_size / 4);
    vec_each(event, &plan->events)
        event->attr.sample_stack_user = plan->stack_bytes;
}

bool sampler_open(struct sampler *sampler, const struct target *target,
                  const struct sampling_request *request, struct error *err)
{
    struct sampling_plan *plan = &sampler->plan;
    const u32_vec every_cpu = { 0 };
    sampler->rings.switches = &plan->switches;
    if (!sampling_plan_make(plan, request, target, err) ||
        !choose_cpus(&sampler->sampled_cpus, &target->cpus, err) ||
        !choose_cpus(&sampler->cpus, request->schedule ? &every_cpu : &target->cpus, err) ||
        !rings_open(&sampler->rings, &sampler->cpus, plan->samples_a_second, err))
        return false;
    choose_stack_copy(sampler, request->stack_bytes);

    plan->counters.first_slot = (uint32_t)plan->events.count;
    sampler->wait_stack_rate =
        switch_plan_has_stacks(&plan->switches) ? request->wait_stack_rate : 0;
    if (!vec_resize(&sampler->budgets, sampler->wait_stack_rate ? sampler->cpus.count : 0) ||
        !vec_resize(&sampler->polled, sampler->rings.all.count + 1) ||
        !vec_resize(&sampler->readings,
                    plan->events.count + plan->counters.events.count + RING_ROLES))
        return error_no_memory(err);
    for (size_t i = 0; i < sampler->rings.all.count; i++)
        sampler->polled.items[i] = (struct pollfd){ sampler->rings.all.items[i].fd, POLLIN };
    struct counting how = { .starts_on_exec = !request->starts_paused, .inherit = plan->inherit };
    return place_on_target(sampler, target, request->starts_paused, err) &&
           place_tracepoints(sampler, err) &&
           counters_open(&plan->counters, target, how, &sampler->events, err);
}

void sampler_close(struct sampler *sampler)
{
    event_set_close(&sampler->events);
    rings_close(&sampler->rings);
    sampling_plan_free(&sampler->plan);
    vec_free(&sampler->cpus);
    vec_free(&sampler->sampled_cpus);
    vec_free(&sampler->attached);
    vec_free(&sampler->refused);
    vec_free(&sampler->readings);
    vec_free(&sampler->polled);
    vec_free(&sampler->budgets);
}

static void keep_to_budgets(struct sampler *sampler, int64_t now)
{
    for (size_t i = 0; i < sampler->budgets.count; i++) {
        const struct ring *ring = rings_get(&sampler->rings, i, RING_WAIT_STACKS);
        struct stack_budget *budget = &sampler->budgets.items[i];
        if (!stack_budget_update(budget, ring->samples, sampler->wait_stack_rate, now))
            continue;
        event_set_allow_wait_stacks(&sampler->events, (int)ring->cpu, !budget->is_spent);
        sampler->skipped_wait_stacks = true;
    }
}

bool sampler_wait(struct sampler *sampler, int wake_fd)
{
    struct pollfd *wake = &vec_last(&sampler->polled);
    *wake = (struct pollfd){ wake_fd, POLLIN };
    poll(sampler->polled.items, sampler->polled.count,
         sampler->is_calm ? CALM_INTERVAL_MS : EAGER_INTERVAL_MS);
    return wake->revents != 0;
}

void sampler_drain(struct sampler *sampler, struct backlog *backlog)
{
    int64_t began = monotonic_ns();
    if (rings_drain(&sampler->rings, &sampler->plan.events, backlog))
        sampler->eager_until = began + EAGER_FOR_MS * NS_PER_MS;
    sampler->is_calm = sampler->eager_until && began > sampler->eager_until;
    keep_to_budgets(sampler, began);
    if (sampler->add_records)
        sampler->add_records(sampler->adder_context, backlog, (uint64_t)began);
    backlog_release(backlog, (uint64_t)began);
}

/* A ring reports a loss only with the next record that fits, so the last one is missing. */
static uint64_t unreported_loss(const struct sampler *sampler, enum ring_role role)
{
    uint64_t lost = sampler->readings.items[slot_of(sampler, role)].lost;
    for (size_t i = 0; role == RING_SAMPLES && i < sampler->plan.events.count; i++)
        lost += sampler->readings.items[i].lost;
    return lost - MIN(lost, sampler->rings.lost[role]);
}

void sampler_stop(struct sampler *sampler, struct backlog *backlog)
{
    event_set_order(&sampler->events, EVENTS_STOP);
    event_set_read(&sampler->events, sampler->readings.items, sampler->readings.count);
    rings_drain(&sampler->rings, &sampler->plan.events, backlog);
    /* Linux 7.3 also counts a clock's late ticks as lost. Those were never taken: they are
     * unsampled time, and no larger ring would help. */
    for (size_t i = 0; !sampler->rings.may_have_lost_samples && i < sampler->plan.events.count; i++)
        if (event_is_clock(&sampler->plan.events.items[i].spec))
            sampler->readings.items[i].lost = 0;
    for (size_t role = 0; role < RING_WAIT_STACKS; role++) {
        struct record rest = { role == RING_SAMPLES ? RECORD_LOST_SAMPLES
                                                    : RECORD_LOST_TASK_RECORDS,
                               .cpu = UINT32_MAX, .time = (uint64_t)monotonic_ns(),
                               .lost = unreported_loss(sampler, role) };
        if (rest.lost)
            backlog_add(backlog, &rest);
    }
    backlog_release(backlog, UINT64_MAX);
}

uint64_t sampler_lost_wait_stacks(const struct sampler *sampler)
{
    return sampler->rings.lost[RING_WAIT_STACKS] + unreported_loss(sampler, RING_WAIT_STACKS);
}
