/* Divides samples by who ran them and where. */
#pragma once

#include "core/query/selection.h"

enum grouping {
    GROUP_BY_COMM = 1,
    GROUP_BY_PID = 2,
    GROUP_BY_TID = 4,
    GROUP_BY_CPU = 8,
    GROUP_BY_PROGRAM = 16, /* tells apart what a process ran before and after an exec */

    GROUP_BY_PROCESS = GROUP_BY_PID | GROUP_BY_PROGRAM,
    GROUP_BY_THREAD = GROUP_BY_PROCESS | GROUP_BY_TID,
};

/* Fields that the grouping leaves out are 0. */
struct group_key {
    string_id comm, program;
    uint32_t pid, tid, cpu;
};

struct call_group {
    struct group_key key;
    thread_id latest_thread; /* gives a renamed thread its last name */
    struct amount total;
    uint32_t first_row, end_row, first_tally, end_tally; /* ranges in the call tree's lists */
};

typedef VEC(struct call_group) call_groups;

struct group_key group_key_of(const struct profile *profile, unsigned grouping, thread_id id,
                              uint32_t cpu);

/* Fills `groups` with their keys and latest threads, in the order first met, and sets
 * group_of_row[row] for each of the rows. False when memory runs out. */
bool group_rows(const struct profile *profile, const struct event *event, unsigned grouping,
                const u32_vec *rows, call_groups *groups, uint32_t *group_of_row) MUST_CHECK;

/* These give "[unknown]" in place of an empty name. */
const char *group_thread_name(const struct profile *profile, const struct call_group *group);
const char *group_program_name(const struct profile *profile, const struct call_group *group);
