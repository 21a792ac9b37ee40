/* Opens planned events on one task or CPU: each part where its PMU counts, and each group as one.
 */
#pragma once

#include "collector/events/event_set.h"
#include "collector/events/planned_event.h"

/* Flags of an attr that are newer than the oldest kernel headers that hearth builds with. */
enum attr_flag {
    ATTR_BUILD_ID = 34,       /* Linux 5.12 */
    ATTR_INHERIT_THREAD = 35, /* Linux 5.13 */
};
void attr_set_flag(struct perf_event_attr *attr, enum attr_flag flag);

enum inheritance { INHERIT_NOTHING, INHERIT_THREADS, INHERIT_ALL };

struct place {
    pid_t pid; /* -1 for a whole CPU */
    int cpu;   /* -1 for wherever the task runs */
    enum inheritance inherit;
    bool starts_on_exec;
    bool in_cgroup; /* the pid is the descriptor of one */
};

struct placement {
    struct event_set *set;
    enum event_use use;
    uint32_t first_slot; /* each event takes the next */
    const struct planned_event *events;
    size_t count;
    /* Called for each descriptor, unless NULL. */
    bool (*on_open)(void *context, int fd, uint32_t slot, struct error *err);
    void *context;
};

/* Leaves out the refused events. On failure err->code tells a dead task (ESRCH) and a denial from
 * other causes. */
bool place_events(const struct placement *what, struct place where, struct error *err) MUST_CHECK;

/* The online CPUs, or those of them that are wanted. */
bool choose_cpus(u32_vec *cpus, const u32_vec *wanted, struct error *err) MUST_CHECK;

/* After a failure to attach to a process that the user did not name: true, with the error cleared,
 * if it has gone or is not this user's to see. The latter is added to `refused`, unless NULL. */
bool pass_over_descendant(uint32_t pid, u32_vec *refused, struct error *err) MUST_CHECK;
