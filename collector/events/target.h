/* What is recorded or counted. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

enum target_kind {
    TARGET_COMMAND,   /* one pid, which has not yet called exec, and its descendants */
    TARGET_PROCESSES, /* with their descendants, present and future */
    TARGET_THREADS,
    TARGET_CPUS,
};

struct target {
    enum target_kind kind;
    u32_vec ids;        /* pids or tids */
    u32_vec cpus;       /* empty means all online CPUs */
    const char *cgroup; /* limits TARGET_CPUS to the cgroup's tasks; or NULL */
    bool no_inherit;    /* leave out child processes, but not new threads */
    bool per_task;      /* never sample a command through whole CPUs */
};

void target_free(struct target *target);

/* Returns true if the thread or process `id` of a target of this kind is still running. */
bool target_task_is_running(enum target_kind kind, uint32_t id);
/* Returns false once all of the target's ids have exited. A target without ids never exits. */
bool target_is_running(const struct target *target);

/* Stores the online CPUs, or those of them that are `wanted` if that is not empty. */
bool choose_cpus(u32_vec *cpus, const u32_vec *wanted, struct error *err) MUST_CHECK;
/* Opens a cgroup's folder in the hierarchy that perf events use. The name is as in
 * /proc/PID/cgroup, or a full path. Returns a descriptor, or -1 on failure. */
int cgroup_open(const char *name, struct error *err);
