#include "collector/events/counters.h"

#include "collector/events/access.h"
#include "collector/events/cgroup.h"
#include "collector/process/id_list.h"
#include "collector/process/proc_scan.h"
#include "core/base/map.h"

#include <errno.h>
#include <stdio.h>

bool counters_plan(struct counters *counters, const struct event_spec *spec)
{
    struct perf_event_attr base = { .read_format = READ_FORMAT_TIMES };
    return vec_push(&counters->events, event_plan(spec, base));
}

void counters_free(struct counters *counters)
{
    vec_free(&counters->events);
}

/* With no CPUs, wherever the task runs. */
static bool place_on(const struct placement *what, struct place where, const u32_vec *cpus,
                     struct error *err)
{
    for (size_t i = 0; i < MAX(cpus->count, 1u); i++) {
        where.cpu = cpus->count ? (int)cpus->items[i] : -1;
        if (!place_events(what, where, err))
            return false;
    }
    return true;
}

/* The threads are listed once: one that begins later inherits, and must not be counted twice. */
static bool attach_process(const struct placement *what, struct place where, const u32_vec *cpus,
                           struct map *attached, struct error *err)
{
    char folder[32];
    uint32_t pid = (uint32_t)where.pid;
    SCOPED(vec_release) u32_vec tids = { 0 };
    snprintf(folder, sizeof folder, "/proc/%u/task", pid);
    if (!id_list_read_folder(&tids, folder))
        return explain_no_task_access(errno, "process", pid, err);
    size_t live = 0;
    vec_each(tid, &tids) {
        where.pid = (pid_t)*tid;
        if (map_get(attached, *tid) != MAP_ABSENT || place_on(what, where, cpus, err))
            live++;
        else if (err->code != ESRCH)
            return false;
        if (!map_put(attached, *tid, 0))
            return error_no_memory(err);
    }
    *err = (struct error){ 0 };
    return live > 0 || explain_no_task_access(ESRCH, "process", pid, err);
}

static bool open_on_tasks(const struct placement *what, const struct target *target,
                          struct counting how, struct error *err)
{
    SCOPED(map_free) struct map attached = { 0 };
    struct place where = { .inherit =
                               target->kind == TARGET_THREADS ? INHERIT_NOTHING : how.inherit,
                           .starts_on_exec = how.starts_on_exec && target->kind == TARGET_COMMAND };
    /* Listed before any is attached to, for the same reason as threads. */
    SCOPED(vec_release) u32_vec descendants = { 0 };
    if (target->kind == TARGET_PROCESSES && !target->no_inherit &&
        !proc_add_descendants(&descendants, &target->ids))
        return error_no_memory(err);
    vec_each(id, &target->ids) {
        where.pid = (pid_t)*id;
        if (target->kind == TARGET_PROCESSES
                ? attach_process(what, where, &target->cpus, &attached, err)
                : place_on(what, where, &target->cpus, err))
            continue;
        if (target->kind == TARGET_THREADS && (err->code == ESRCH || is_denial(err->code)))
            explain_no_task_access(err->code, "thread", *id, err);
        return false;
    }
    vec_each(pid, &descendants) {
        where.pid = (pid_t)*pid;
        if (!attach_process(what, where, &target->cpus, &attached, err) &&
            !pass_over_descendant(*pid, how.refused, err))
            return false;
    }
    return true;
}

bool counters_open(const struct counters *counters, const struct target *target,
                   struct counting how, struct event_set *set, struct error *err)
{
    struct placement what = { set, USE_COUNTS, counters->first_slot, counters->events.items,
                              counters->events.count };
    SCOPED(vec_release) u32_vec cpus = { 0 };
    if (!choose_cpus(&cpus, &target->cpus, err))
        return false;
    if (target->kind != TARGET_CPUS)
        return open_on_tasks(&what, target, how, err);
    SCOPED(close_fd) int folder = target->cgroup ? cgroup_open(target->cgroup, err) : -1;
    return (!target->cgroup || folder >= 0) &&
           place_on(&what, (struct place){ folder, .in_cgroup = folder >= 0 }, &cpus, err);
}
