#include "collector/sources/perf/sampler.h"

#include "collector/permissions/perf_access.h"
#include "collector/proc/id_list.h"
#include "collector/proc/proc.h"
#include "core/base/io.h"
#include "core/base/map.h"

#include <errno.h>
#include <sys/ioctl.h>

enum { ATTACH_PASSES = 4 };

struct ring_joiner {
    struct sampler *sampler;
    const struct ring *ring;
    const char *filter;
    bool is_for_wakers;
};

static uint32_t slot_of(const struct sampler *sampler, enum ring_role role)
{
    return (uint32_t)(sampler->readings.count - RING_ROLES + role);
}

static bool has_copier(const struct sampler *sampler, uint32_t slot)
{
    const struct sampling_plan *plan = &sampler->plan;
    if (slot < plan->events.count)
        return plan->events.items[slot].has_copier;
    return slot == slot_of(sampler, RING_WAIT_STACKS) && plan->switches.stacks.has_copier;
}

static bool join_ring(void *context, int fd, uint32_t slot, struct error *err)
{
    const struct ring_joiner *joiner = context;
    uint64_t id;
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, joiner->ring->fd) != 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_errno(err, "cannot attach an event to its ring buffer");
    if (!joiner->is_for_wakers && has_copier(joiner->sampler, slot) &&
        !bpf_copier_attach(joiner->sampler->copies.bpf, fd))
        return error_errno(err, "cannot attach the BPF program to an event; try --no-bpf");
    /* The filter is only an optimisation, since the reader checks the same field. */
    if (joiner->filter)
        ioctl(fd, PERF_EVENT_IOC_SET_FILTER, joiner->filter);
    if (joiner->is_for_wakers)
        return map_put(&joiner->sampler->rings.event_by_id, id, WAKER_STACK_EVENT) ||
               error_no_memory(err);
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
    if (joiner.is_for_wakers)
        what.use = USE_WAKER_STACKS;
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

/* Opens an event whose records are not samples of the profile. */
static bool place_helper(struct ring_joiner joiner, enum ring_role role,
                         const struct planned_event *event, struct place where, struct error *err)
{
    struct placement what = { .first_slot = slot_of(joiner.sampler, role),
                              .events = event,
                              .count = 1 };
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
    /* The flags are those of interrupts, whose stack is not the waker's. */
    struct ring_joiner wakers = { sampler, .filter = "!(common_flags & 88)",
                                  .is_for_wakers = true };
    return place_helper(joiner, RING_SWITCHES, &plan->switches, where, err) &&
           place_helper(joiner, RING_WAIT_STACKS, &plan->stacks, where, err) &&
           (!switch_plan_has_waker_stacks(plan) ||
            place_helper(wakers, RING_WAIT_STACKS, &plan->waker_stacks, where, err));
}

/* All that sched_switch adds to a switch record is whether the wait is uninterruptible. In a PID
 * namespace it also provides the thread's id in the root namespace, so it is not filtered there. */
static bool place_tracepoints(struct sampler *sampler, struct error *err)
{
    const struct switch_plan *plan = &sampler->plan.switches;
    for (size_t i = 0; plan->has_tracepoints && i < SCHED_TRACEPOINTS; i++) {
        bool filters = i == TRACE_SWITCH && !plan->in_pid_namespace;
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
                              .events = &sampler->plan.events.items[first],
                              .count = count };
    return place_on_each_cpu((struct ring_joiner){ sampler }, RING_SAMPLES, what, where, err);
}

static bool place_on_task(struct sampler *sampler, struct place where, struct error *err)
{
    sampler->rings.tasks++;
    return place_task_records(sampler, where, err) && place_switches(sampler, where, err) &&
           (sampler->sees_foreign_tasks ||
            place_samples(sampler, 0, sampler->plan.events.count, where, err));
}

/* Threads may start during the attach, so the list is read again until it has no new one. A late
 * thread may have inherited events already, and so be sampled twice. */
static bool attach_process(struct sampler *sampler, uint32_t pid, struct map *attached,
                           struct error *err)
{
    size_t live = 0;
    for (size_t pass = 0, before = SIZE_MAX; pass < ATTACH_PASSES && live != before; pass++) {
        SCOPED(vec_release) u32_vec tids = { 0 };
        if (!proc_list_threads(&tids, pid))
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

/* Child processes may also start during the attach. The first list is made before any process has
 * events to pass on. */
static bool attach_process_trees(struct sampler *sampler, const struct target *target,
                                 struct error *err)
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
                if (!skip_descendant(pid, &sampler->denied, err))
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

static void prepare_for_foreign_tasks(struct sampler *sampler)
{
    sampler->per_task = false;
    sampler->sees_foreign_tasks = sampler->rings.skips_foreign = true;
    if (sampler->copies.bpf)
        bpf_copier_memory(sampler->copies.bpf)->skips_foreign = true;
}

/* A per-task timer restarts with each task, so a task that lives for less than a period is never
 * sampled. If this user may, a command is therefore sampled by per-CPU timers. */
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
            prepare_for_foreign_tasks(sampler);
        }
        if (!place_samples(sampler, first, end - first, where, err))
            return false;
    }
    return true;
}

/* At a low rate most child processes live for less than a period, so they get per-CPU timers too.
 */
static bool place_on_processes(struct sampler *sampler, const struct target *target,
                               struct error *err)
{
    if (!sampler->rings.is_frugal || probe_access(ACCESS_WHOLE_CPUS) != 0)
        return attach_process_trees(sampler, target, err);
    prepare_for_foreign_tasks(sampler);
    if (!attach_process_trees(sampler, target, err))
        return false;
    vec_each(id, &sampler->attached) {
        struct task_status status;
        rings_admit_process(&sampler->rings, proc_task_status(*id, &status) ? status.pid : *id);
    }
    return place_samples(sampler, 0, sampler->plan.events.count, (struct place){ -1 }, err);
}

/* A task may enter a cgroup with mappings that it made outside, so task records come from all
 * tasks. */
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
        return place_on_processes(sampler, target, err);
    vec_each(tid, &target->ids)
        if (!attach_thread(sampler, *tid, err))
            return false;
    return true;
}

bool sampler_open(struct sampler *sampler, const struct target *target,
                  const struct sampling_request *request, struct error *err)
{
    struct sampling_plan *plan = &sampler->plan;
    const u32_vec every_cpu = { 0 };
    sampler->rings.switches = &plan->switches;
    if (!sampling_plan_make(plan, request, target, err) ||
        !choose_cpus(&sampler->sampled_cpus, &target->cpus, err) ||
        !choose_cpus(&sampler->cpus, request->sched_level ? &every_cpu : &target->cpus, err))
        return false;
    stack_copies_open(&sampler->copies, plan, request);
    sampler->rings.has_deep_copies = sampler->copies.bpf && !request->stack_bytes;
    sampler->rings.is_frugal = request->is_frugal;
    sampler->rings.signals_each_task_record = !sampler->copies.bpf && !request->without_arguments;
    if (!rings_open(&sampler->rings, &sampler->cpus, plan->samples_per_second, err))
        return false;
    stack_copies_plan(&sampler->copies, plan, &sampler->rings, request->stack_bytes);

    plan->counters.first_slot = (uint32_t)plan->events.count;
    sampler->wait_stack_rate =
        switch_plan_has_stacks(&plan->switches) ? request->wait_stack_rate : 0;
    if (!vec_resize(&sampler->budgets, sampler->wait_stack_rate ? sampler->cpus.count : 0) ||
        !vec_resize(&sampler->readings,
                    plan->events.count + plan->counters.events.count + RING_ROLES))
        return error_no_memory(err);
    return place_on_target(sampler, target, request->starts_paused, err) &&
           place_tracepoints(sampler, err) &&
           counters_open(&plan->counters, target, !request->starts_paused, &sampler->events, NULL,
                         err);
}

void sampler_close(struct sampler *sampler)
{
    event_set_close(&sampler->events);
    stack_copies_close(&sampler->copies);
    rings_close(&sampler->rings);
    sampling_plan_free(&sampler->plan);
    vec_free(&sampler->cpus);
    vec_free(&sampler->sampled_cpus);
    vec_free(&sampler->attached);
    vec_free(&sampler->denied);
    vec_free(&sampler->readings);
    vec_free(&sampler->budgets);
}

void sampler_add_dropped_samples(struct sampler *sampler)
{
    if (!sampler->copies.bpf)
        return;
    const uint64_t *lost = bpf_copier_memory(sampler->copies.bpf)->lost;
    for (size_t i = 0; i < MIN(sampler->plan.events.count, (size_t)TAG_OF_WAITS); i++)
        sampler->readings.items[i].lost += lost[i];
    sampler->readings.items[slot_of(sampler, RING_WAIT_STACKS)].lost += lost[TAG_OF_WAITS];
}

uint64_t sampler_unreported_loss(const struct sampler *sampler, enum ring_role role)
{
    uint64_t lost = sampler->readings.items[slot_of(sampler, role)].lost;
    for (size_t i = 0; role == RING_SAMPLES && i < sampler->plan.events.count; i++)
        lost += sampler->readings.items[i].lost;
    return lost - MIN(lost, sampler->rings.lost[role]);
}
