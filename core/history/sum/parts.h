/* What the steps of a sum share. Each step notes a lack of memory in the builder. */
#pragma once

#include "core/history/sum/options.h"
#include "core/profile/copy.h"

enum { ROWS_BETWEEN_CHECKS = 1 << 16 };
enum { OWN_VALUE_SIZE = 48 }; /* of a label that only roll-ups have */

/* The events that add up to one of the result's, which has the same index. */
struct family {
    uint32_t seen_columns, lacked_columns;
    size_t inputs;           /* that had the event */
    u32_vec snapshot_of_row; /* if it is a snapshot */
    bool is_cpu_time, has_other_names;
};

struct snapshot {
    uint64_t key; /* of its sender and event, and in a roll-up of its labels */
    int64_t time, order;
};

struct host {
    uint32_t first_cpu;
    bool has_cpus;
};

struct shared_fact {
    struct fact fact;
    size_t inputs; /* that have it with this value */
};

struct sum {
    struct sum_options options;
    struct builder builder;
    size_t inputs;    /* that gave rows */
    size_t unchecked; /* rows of any table that were read since the memory was measured */

    /* events.c */
    struct interner family_keys;
    VEC(struct family) families;

    /* rows.c */
    struct interner groups; /* all that rows share but their stack or bin */
    struct map row_by_key;
    int64_t unassigned_losses;

    /* snapshots.c */
    struct interner snapshots;
    struct map latest_snapshots;

    /* code.c */
    struct map module_by_key, code_by_place, sources_by_hash;
    u32_vec mixed_modules; /* by module: nonzero if it stands for several builds */

    /* tasks.c */
    struct interner host_names;
    VEC(struct host) hosts;
    struct map task_ids, latest_task_ids, last_state_by_tid;
    uint32_t cpus, spare_task_ids;
    bool is_renumbered;

    /* processes.c */
    struct map process_by_key, life_by_pid, life_by_fork, copied_lives;
    uint32_t lives;

    /* facts.c */
    VEC(struct shared_fact) facts;
};

struct part_process {
    int64_t forked_at;
    uint32_t life, first_title; /* A title is the row of its fact, plus one. */
};

/* One input, while it is added. */
struct part {
    struct sum *sum;
    const struct profile *profile;
    const struct label_pairs *sender;
    int64_t start, order;
    struct period period; /* in the profile's own time */
    struct copier copier;
    uint32_t host;
    bool is_sender_private, has_rows;
    VEC(struct part_process) processes; /* by row, once one is copied */
    u32_vec next_titles;                /* by process fact */
};

/* events.c */

/* How an input's event goes into the result. */
struct route {
    uint32_t family;
    double scale; /* to nanoseconds, or 1 */
    uint32_t more_decimals;
};

bool is_loss_event(const struct profile *profile, const struct event *event, uint32_t *kind);
bool route_event(struct part *part, const struct event *event, struct route *route,
                 struct error *err) MUST_CHECK;
bool route_weight(const struct route *route, int64_t *weight, struct error *err) MUST_CHECK;
/* Returns the family in which a roll-up keeps losses of one kind. */
uint32_t sum_loss_family(struct sum *sum, uint32_t kind);
void sum_finish_events(struct sum *sum);

/* rows.c */
bool part_add_rows(struct part *part, struct error *err) MUST_CHECK;
bool sum_check_memory(struct sum *sum, struct error *err) MUST_CHECK;

/* snapshots.c */
#define SUPERSEDED MAP_ABSENT
/* Returns a number for the snapshot that has rows with these labels, or SUPERSEDED. */
uint32_t part_note_snapshot(struct part *part, uint32_t family, const struct sample_labels *labels);
void part_name_snapshot(const struct part *part, char *name, size_t size);
void sum_finish_snapshots(struct sum *sum);

/* code.c */
stack_id part_map_stack(struct part *part, stack_id id);
void part_add_code_and_source(struct part *part);
void sum_finish_code(struct sum *sum);

/* tasks.c */
void part_find_host(struct part *part);
uint32_t part_map_task_id(struct part *part, uint32_t id);
thread_id part_map_thread(struct part *part, thread_id id);
void part_add_states(struct part *part);
void part_add_wakeups(struct part *part);

/* processes.c */
process_id part_map_process(struct part *part, process_id id);

/* facts.c */
void part_add_facts(struct part *part);
void sum_finish_facts(struct sum *sum);
