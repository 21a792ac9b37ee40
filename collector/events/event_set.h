/* Open events that are started, stopped and read together. An attached process needs several for
 * each thread on each CPU, which can exceed the descriptor limit. The excess then goes to helpers:
 * small child processes that hold descriptors and act on them on request. */
#pragma once

#include "core/base/error.h"
#include "core/base/vec.h"

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/types.h>

enum event_use { USE_TASK_RECORDS, USE_SAMPLES, USE_WAIT_STACKS, USE_WAKER_STACKS, USE_COUNTS };

/* Every event's read_format has these, and may also have the count of lost records. */
enum { READ_FORMAT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };

/* What a descriptor adds to its slot's enabled time. The choice makes a slot's running time less
 * than its enabled time only if the event was multiplexed. */
enum enabled_time { ENABLED_AS_READ, ENABLED_AS_RUNNING, ENABLED_ALREADY_ADDED };

struct open_event {
    int fd, cpu;
    enum event_use use;
    uint32_t slot; /* the reading that it adds to */
    enum enabled_time enabled_time;
    bool starts_on_exec, follows_leader;
};

struct helper {
    pid_t pid;
    int socket;
};

/* A zeroed struct is empty. */
struct event_set {
    VEC(struct open_event) own;
    VEC(struct helper) helpers;
    atomic_bool is_paused;
};

struct reading {
    uint64_t value, enabled_ns, running_ns;
    uint64_t lost; /* 0 on kernels that do not report it */
};

enum event_command {
    EVENTS_START, /* all but those that start on exec */
    EVENTS_START_PAUSED,
    EVENTS_PAUSE, /* task records continue, since later samples need them */
    EVENTS_RESUME,
    EVENTS_STOP,
};

/* Takes ownership of the descriptor, even on failure. Call it while the process has one thread. */
bool event_set_add(struct event_set *set, struct open_event event, struct error *err) MUST_CHECK;
void event_set_control(struct event_set *set, enum event_command command);
/* Turns one CPU's events of one use off or on, except those held by helpers. Another thread
 * may call it between the start and the stop. */
void event_set_allow(struct event_set *set, enum event_use use, int cpu, bool allowed);
/* Fills a reading for each slot. */
void event_set_read(struct event_set *set, struct reading *readings, size_t slots);
void event_set_close(struct event_set *set);
