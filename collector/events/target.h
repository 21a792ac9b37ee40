/* What a recording samples. */
#pragma once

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
    u32_vec cpus;       /* empty: all that are online */
    const char *cgroup; /* limits TARGET_CPUS to its tasks; or NULL */
    bool no_inherit;    /* leave out child processes */
    bool per_task;      /* never sample a command through whole CPUs */
};
