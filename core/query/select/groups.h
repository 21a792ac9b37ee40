/* Divides samples by who ran them, where, and with which labels. */
#pragma once

#include "core/query/select/group_key.h"
#include "core/query/select/spans.h"

/* The labels to group by, each spelled as the user does: label:KEY. */
struct label_columns {
    char names[MAX_LABEL_COLUMNS][256];
    size_t count;
};

/* Adds a name, which begins with LABEL_COLUMN_PREFIX, unless it is there already. Either way it
 * sets `index`. Fails with EINVAL if the key is empty or too long, or if there are too many. */
bool label_columns_add(struct label_columns *columns, const char *name, size_t length,
                       size_t *index, struct error *err) MUST_CHECK;

static inline const char *label_column_key(const struct label_columns *columns, size_t index)
{
    return columns->names[index] + sizeof LABEL_COLUMN_PREFIX - 1;
}

/* Set `columns`, and zero the rest. Free `values` afterwards. */
struct label_grouping {
    struct label_columns columns;
    struct interner values; /* as labels_add_values writes them, so each sample is in one group */
};

struct call_group {
    struct group_key key;
    thread_id latest_thread; /* gives a renamed thread its last name */
    struct amount total;
    uint32_t first_row, end_row, first_sum, end_sum; /* ranges in the call tree's lists */
};

typedef VEC(struct call_group) call_groups;

/* Fills `groups` with their keys and latest threads, in the order first met, and sets
 * group_of_row[row] for each of the rows. False when memory runs out. */
bool group_rows(const struct profile *profile, const struct spans *spans, unsigned grouping,
                struct label_grouping *labels, const u32_vec *rows, call_groups *groups,
                uint32_t *group_of_row) MUST_CHECK;

/* Returns "" if the group's samples lack the label. */
static inline const char *group_label_value(const struct label_grouping *labels,
                                            const struct group_key *key, size_t column)
{
    return labels->values.entries.items[key->labels[column]].bytes;
}

/* Returns the process image of the group's latest thread. */
static inline process_id group_process(const struct profile *profile,
                                       const struct call_group *group)
{
    return profile->threads.items[group->latest_thread].process;
}

/* These return "[unknown]" in place of an empty name. */
const char *group_thread_name(const struct profile *profile, const struct call_group *group);
const char *group_program_name(const struct profile *profile, const struct call_group *group);
