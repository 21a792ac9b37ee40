#include "collector/events/sampler.h"

#include "collector/events/access.h"
#include "collector/events/cgroup.h"
#include "collector/events/id_list.h"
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

/* Where one event is opened on every CPU of the recording. */
struct placement {
    enum ring_role role;
    pid_t pid; /* -1 for whole CPUs */
    bool inherit, starts_on_exec, counts_cpu_time;
    bool in_cgroup; /* the pid is the descriptor of one */
};

static bool choose_cpus(struct sampler *sampler, const struct target *target, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!read_file(&text, "/sys/devices/system/cpu/online")) {
        text.size = 0;
        buffer_printf(&text, "0-%ld\n", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    }
    if (!id_list_parse(&sampler->cpus, buffer_text(&text), true))
        return error_set(err, EINVAL, "cannot read the list of CPUs; mount /sys");
    vec_each(cpu, &target->cpus)
        if (!id_list_has(&sampler->cpus, *cpu))
            return error_set(err, EINVAL, "CPU %u is not online; choose from %.*s", *cpu,
                             (int)text.size - 1, buffer_text(&text));
    size_t kept = 0;
    vec_each(cpu, &sampler->cpus)
        if (target->cpus.count == 0 || id_list_has(&target->cpus, *cpu))
            sampler->cpus.items[kept++] = *cpu;
    sampler->cpus.count = kept;
    return true;
}

/* On failure err->code tells a dead task (ESRCH) and a denial from other causes. */
static bool place(struct sampler *sampler, struct placement where, struct error *err)
{
    struct perf_event_attr attr =
        where.role == RING_SAMPLES ? sampler->plan.samples : sampler->plan.tasks;
    attr.inherit = where.inherit;
    attr.enable_on_exec = where.starts_on_exec;
    attr.exclude_idle = sampler->sees_foreign_tasks && where.role == RING_SAMPLES &&
                        attr.type == PERF_TYPE_SOFTWARE;
    unsigned long flags = where.in_cgroup ? PERF_FLAG_PID_CGROUP : 0;
    for (size_t i = 0; i < sampler->cpus.count; i++) {
        SCOPED(close_fd) int fd = perf_open(&attr, where.pid, (int)sampler->cpus.items[i], flags);
        if (fd < 0)
            return where.pid < 0 || where.in_cgroup
                       ? explain_no_cpu_access(errno, err)
                       : explain_no_task_access(errno, "process", (uint32_t)where.pid, err);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings_get(&sampler->rings, i, where.role)->fd) !=
            0)
            return error_errno(err, "cannot join an event to its buffer");
        struct open_event event = { take_fd(&fd), where.role,
                                    where.counts_cpu_time && where.role == RING_TASKS,
                                    where.starts_on_exec };
        if (!event_set_add(&sampler->events, event, err))
            return false;
    }
    return true;
}

static bool place_both(struct sampler *sampler, struct placement where, struct error *err)
{
    where.role = RING_TASKS;
    if (!place(sampler, where, err))
        return false;
    where.role = RING_SAMPLES;
    return place(sampler, where, err);
}

/* Threads may start while their siblings are being attached, so the list is read until it holds
 * no new one. A late thread may have inherited events already, so its time is not counted. */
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
            struct placement where = { .pid = (pid_t)*tid, .inherit = true };
            where.counts_cpu_time = pass == 0;
            if (!map_put(attached, *tid, 0))
                return error_no_memory(err);
            if (place_both(sampler, where, err)) {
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

static bool attach_thread(struct sampler *sampler, uint32_t tid, struct error *err)
{
    if (place_both(sampler, (struct placement){ .pid = (pid_t)tid, .counts_cpu_time = true }, err))
        return true;
    return explain_no_task_access(err->code, "thread", tid, err);
}

/* A task's own timer starts afresh with the task, so one that lives for less than a period is never
 * sampled. Where it is allowed, a command is therefore sampled by the timers of whole CPUs. */
static bool place_on_command(struct sampler *sampler, const struct target *target,
                             struct error *err)
{
    const struct sampling_plan *plan = &sampler->plan;
    struct placement command = { RING_TASKS, (pid_t)target->ids.items[0], true, true, true };
    if (target->per_task || !plan->whole_cpus_allowed ||
        !(event_is_clock(&plan->event) || event_is_cycles(&plan->event)))
        return place_both(sampler, command, err);
    sampler->per_task = false;
    sampler->sees_foreign_tasks = true;
    return place(sampler, command, err) &&
           place(sampler, (struct placement){ RING_SAMPLES, -1 }, err);
}

/* A task may enter a cgroup with mappings that it made outside, so task records come from all. */
static bool place_on_cpus(struct sampler *sampler, const char *cgroup, struct error *err)
{
    SCOPED(close_fd) int folder = cgroup ? cgroup_open(cgroup, err) : -1;
    struct placement samples = { RING_SAMPLES, folder, .in_cgroup = cgroup != NULL };
    return (!cgroup || folder >= 0) && place(sampler, (struct placement){ RING_TASKS, -1 }, err) &&
           place(sampler, samples, err);
}

static bool place_events(struct sampler *sampler, const struct target *target, struct error *err)
{
    sampler->per_task = target->kind != TARGET_CPUS;
    if (target->kind == TARGET_CPUS)
        return place_on_cpus(sampler, target->cgroup, err);
    if (target->kind == TARGET_COMMAND)
        return place_on_command(sampler, target, err);
    SCOPED(map_free) struct map attached = { 0 };
    vec_each(id, &target->ids)
        if (!(target->kind == TARGET_THREADS ? attach_thread(sampler, *id, err)
                                             : attach_process(sampler, *id, &attached, err)))
            return false;
    return true;
}

bool sampler_open(struct sampler *sampler, const struct target *target,
                  const struct sampling_request *request, struct error *err)
{
    struct sampling_plan *plan = &sampler->plan;
    if (!sampling_plan_make(plan, request, err) || !choose_cpus(sampler, target, err) ||
        !rings_open(&sampler->rings, &sampler->cpus, plan->samples_a_second, err))
        return false;
    size_t ring_size = rings_get(&sampler->rings, 0, RING_SAMPLES)->size;
    plan->samples.sample_stack_user = request->stack_bytes
                                          ? (uint32_t)MIN(request->stack_bytes, ring_size / 4)
                                          : ring_stack_copy(ring_size, plan->samples_a_second);

    if (!vec_resize(&sampler->polled, sampler->rings.all.count + 1))
        return error_no_memory(err);
    for (size_t i = 0; i < sampler->rings.all.count; i++)
        sampler->polled.items[i] = (struct pollfd){ sampler->rings.all.items[i].fd, POLLIN };
    return place_events(sampler, target, err);
}

void sampler_close(struct sampler *sampler)
{
    event_set_close(&sampler->events);
    rings_close(&sampler->rings);
    vec_free(&sampler->cpus);
    vec_free(&sampler->polled);
}

void sampler_start(struct sampler *sampler)
{
    event_set_start(&sampler->events);
}

bool sampler_drain(struct sampler *sampler, struct backlog *backlog, int wake_fd)
{
    struct pollfd *wake = &vec_last(&sampler->polled);
    *wake = (struct pollfd){ wake_fd, POLLIN };
    poll(sampler->polled.items, sampler->polled.count,
         sampler->is_calm ? CALM_INTERVAL_MS : EAGER_INTERVAL_MS);
    int64_t began = monotonic_ns();
    if (rings_drain(&sampler->rings, &sampler->plan.samples, backlog))
        sampler->eager_until = began + EAGER_FOR_MS * NS_PER_MS;
    sampler->is_calm = sampler->eager_until && began > sampler->eager_until;
    backlog_release(backlog, (uint64_t)began);
    return wake->revents != 0;
}

int64_t sampler_stop(struct sampler *sampler, struct backlog *backlog)
{
    struct event_totals totals = event_set_stop(&sampler->events);
    rings_drain(&sampler->rings, &sampler->plan.samples, backlog);
    /* A ring reports a loss only with the next record that fits, so the last one is missing. */
    for (size_t role = 0; role < RING_ROLES; role++) {
        struct record rest = { role == RING_SAMPLES ? RECORD_LOST_SAMPLES
                                                    : RECORD_LOST_TASK_RECORDS };
        rest.time = (uint64_t)monotonic_ns();
        rest.lost = totals.lost[role] - MIN(totals.lost[role], sampler->rings.lost[role]);
        backlog_add(backlog, &rest);
    }
    backlog_release(backlog, UINT64_MAX);
    return totals.cpu_time_ns ? (int64_t)totals.cpu_time_ns : -1;
}
