/* What the samples of one group have in common. */
#pragma once

#include "core/profile/profile.h"

enum grouping {
    GROUP_BY_COMM = 1,
    GROUP_BY_PID = 2,
    GROUP_BY_TID = 4,
    GROUP_BY_CPU = 8,
    GROUP_BY_PROGRAM = 16, /* tells apart what a process ran before and after an exec */
    GROUP_BY_COMMAND = 32, /* the command line or title */

    GROUP_BY_PROCESS = GROUP_BY_PID | GROUP_BY_PROGRAM,
    GROUP_BY_THREAD = GROUP_BY_PROCESS | GROUP_BY_TID,
};

#define LABEL_COLUMN_PREFIX "label:"
#define NO_LABEL_NAME "[none]" /* shown for the samples that lack a label */
enum { MAX_LABEL_COLUMNS = 4 };

/* Fields that the grouping leaves out are 0. */
struct group_key {
    string_id comm, program;
    uint32_t pid, tid, cpu;
    uint32_t pid_reuse;                 /* with `pid`; see struct process_node */
    uint32_t command;                   /* see struct process_image */
    uint32_t labels[MAX_LABEL_COLUMNS]; /* ids in the label grouping's `values` */
};

struct group_key group_key_of(const struct profile *profile, unsigned grouping, thread_id id,
                              uint32_t cpu);

/* These come from names and IDs, so they stay valid while a profile grows. */
uint64_t hash_of_task_group(const struct profile *profile, const struct group_key *key);
uint64_t hash_of_label_group(const char *value);
