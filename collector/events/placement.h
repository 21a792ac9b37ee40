/* Opens planned events on one task or CPU. Each part is opened where its PMU counts, and the events
 * of a group are opened together. */
#pragma once

#include "collector/events/event_set.h"
#include "collector/events/planned_event.h"
#include "collector/events/target.h"

/* Flags of an attr that are newer than the oldest kernel headers that hearth builds with. */
enum attr_flag {
    ATTR_CGROUP = 32,         /* Linux 5.7 */
    ATTR_BUILD_ID = 34,       /* Linux 5.12 */
    ATTR_INHERIT_THREAD = 35, /* Linux 5.13 */
};
void attr_set_flag(struct perf_event_attr *attr, enum attr_flag flag);

enum inheritance { INHERIT_NOTHING, INHERIT_THREADS, INHERIT_ALL };

/* Returns which new tasks inherit the target's events. With `no_inherit` that is its new threads,
 * or nothing on a kernel that cannot distinguish them from child processes. */
enum inheritance choose_inheritance(const struct target *target);

struct place {
    pid_t pid; /* -1 for a whole CPU */
    int cpu;   /* -1 for wherever the task runs */
    enum inheritance inherit;
    bool starts_on_exec;
    bool in_cgroup; /* `pid` is the descriptor of a cgroup */
};

struct placement {
    struct event_set *set;
    enum event_use use;
    uint32_t first_slot; /* each event uses the next slot */
    const struct planned_event *events;
    size_t count;
    /* Called for each descriptor, unless NULL. */
    bool (*on_open)(void *context, int fd, uint32_t slot, struct error *err);
    void *context;
};

/* Skips the events that the kernel refused when they were planned. On failure, err->code
 * distinguishes a dead task (ESRCH) and a denial from other causes. */
bool place_events(const struct placement *what, struct place where, struct error *err) MUST_CHECK;

/* Call it after failing to attach to a process that the user did not name. If the process has
 * exited or is denied to this user, clears the error and returns true. A denied process is added to
 * `denied`, unless that is NULL. */
bool skip_descendant(uint32_t pid, u32_vec *denied, struct error *err) MUST_CHECK;
