/* For each task: how long it ran, and how long it had to wait for a CPU. */
#pragma once

#include "core/query/select/search.h"
#include "core/query/views/reply/paging.h"
#include "core/query/views/sched/time_slices.h"

/* One thread, or all threads with the same final name. Run time is clipped to the selected time.
 * The other figures are for the slices that begin in it. */
struct task_latency {
    thread_id thread; /* under its last name; of several, the first */
    uint32_t threads;
    int64_t run_ns, switches, migrations;
    int64_t slices, longest_run_ns;                    /* of all that overlap the selected time */
    int64_t delays, delay_ns;                          /* those that were measured, and their sum */
    int64_t mean_delay_ns, p99_delay_ns, max_delay_ns; /* NOT_MEASURED if there are none */
    int64_t worst_start; /* of the longest delay; the earliest if tied */
    thread_id worst_thread;
};

enum latency_key {
    LATENCY_NAME,
    LATENCY_TID,
    LATENCY_RUNTIME,
    LATENCY_SWITCHES,
    LATENCY_MEAN,
    LATENCY_P99,
    LATENCY_MAX,
    LATENCY_WHEN,
    LATENCY_KEYS
};

/* Set the first three fields, and zero the rest. */
struct latency_table {
    const struct profile *profile;
    bool by_name;
    struct search *search;          /* for a task's name or tid; may be NULL */
    VEC(struct task_latency) tasks; /* those that ran, and that match */
    struct task_latency total;      /* of those tasks */
    struct sched_totals totals;
};

bool latency_table_build(struct latency_table *table, const struct selection *selection,
                         struct error *err) MUST_CHECK;
void latency_table_free(struct latency_table *table);

#define LATENCY_DEFAULT_KEYS "avg,max,switch,runtime"

/* Sorts by a comma-separated list of perf's keys. `order` applies to the first key. By default the
 * largest amount comes first, and the lowest name, tid or time. A task without a measured delay
 * always comes last. Fails with EINVAL for an unknown key. */
bool latency_table_sort(struct latency_table *table, const char *keys, enum sort_order order,
                        struct error *err) MUST_CHECK;

/* Sentences about what the figures leave out. */
struct latency_notes {
    char texts[2][320];
    size_t count;
};

struct latency_notes latency_notes_of(const struct latency_table *table);
bool schedule_has_wakeups(const struct profile *profile);
