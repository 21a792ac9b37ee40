#include "collector/events/counters.h"

#include "collector/permissions/perf_access.h"
#include "collector/proc/proc.h"
#include "core/base/map.h"

#include <errno.h>

bool counters_plan(struct counters *counters, const struct event_spec *spec)
{
    struct perf_event_attr base = { .read_format = READ_FORMAT_TIMES };
    return vec_push(&counters->events, event_plan(spec, base));
}

void counters_free(struct counters *counters)
{
    vec_free(&counters->events);
}

/* With an empty list of CPUs, the events count wherever the task runs. */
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

/* The threads are listed only once. One that starts later inherits the events, and must not be
 * counted twice. */
static bool attach_process(const struct placement *what, struct place where, const u32_vec *cpus,
                           struct map *attached, struct error *err)
{
    uint32_t pid = (uint32_t)where.pid;
    SCOPED(vec_release) u32_vec tids = { 0 };
    if (!proc_list_threads(&tids, pid))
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
                          bool starts_on_exec, u32_vec *denied, struct error *err)
{
    SCOPED(map_free) struct map attached = { 0 };
    struct place where = { .inherit = choose_inheritance(target),
                           .starts_on_exec = starts_on_exec && target->kind == TARGET_COMMAND };
    /* Descendants are listed before any attach, for the same reason as threads. */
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
            !skip_descendant(*pid, denied, err))
            return false;
    }
    return true;
}

bool counters_open(const struct counters *counters, const struct target *target,
                   bool starts_on_exec, struct event_set *set, u32_vec *denied, struct error *err)
{
    struct placement what = { .set = set,
                              .use = USE_COUNTS,
                              .first_slot = counters->first_slot,
                              .events = counters->events.items,
                              .count = counters->events.count };
    SCOPED(vec_release) u32_vec cpus = { 0 };
    if (!choose_cpus(&cpus, &target->cpus, err))
        return false;
    if (target->kind != TARGET_CPUS)
        return open_on_tasks(&what, target, starts_on_exec, denied, err);
    SCOPED(close_fd) int folder = target->cgroup ? cgroup_open(target->cgroup, err) : -1;
    return (!target->cgroup || folder >= 0) &&
           place_on(&what, (struct place){ folder, .in_cgroup = folder >= 0 }, &cpus, err);
}
