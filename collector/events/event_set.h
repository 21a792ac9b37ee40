/* The open events of a recording, started, stopped and read together. An attached process needs
 * two for each thread on each CPU, which can pass the descriptor limit; the excess is then handed
 * to keepers, small child processes that hold descriptors and act on them when told. */
#pragma once

#include "collector/events/rings.h"

#include <sys/types.h>

struct open_event {
    int fd;
    enum ring_role role;
    bool counts_cpu_time;
    bool starts_on_exec;
};

struct keeper {
    pid_t pid;
    int socket;
};

/* Zero-initialised means empty. */
struct event_set {
    VEC(struct open_event) own;
    VEC(struct keeper) keepers;
};

struct event_totals {
    uint64_t cpu_time_ns;
    uint64_t lost[RING_ROLES]; /* 0 on kernels that cannot tell */
};

/* Takes the descriptor, even on failure. Call it while the process has one thread. */
bool event_set_add(struct event_set *set, struct open_event event, struct error *err) MUST_CHECK;
void event_set_start(struct event_set *set);
struct event_totals event_set_stop(struct event_set *set);
void event_set_close(struct event_set *set);
