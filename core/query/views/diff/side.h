/* One side of a comparison: its selected samples, and their sums for the noise model. */
#pragma once

#include "core/query/tree/call_tree.h"
#include "core/query/views/diff/sample_sums.h"
#include "core/query/views/diff/side_runs.h"

struct side {
    const struct profile *profile;
    struct selection selection;
    /* Has nodes in preorder, rows and a total, but no groups or sums: use side_sum_rows. */
    struct call_tree tree;
    struct side_runs runs;
    double scale;            /* converts a stored weight to the comparison's unit, for one run */
    double truncated;        /* the share of the weight whose stacks lack their outer callers */
    bool is_counted;         /* the number of samples is known, so the noise can be estimated */
    bool is_filtered;        /* it leaves out some of its runs' samples */
    bool weights_are_counts; /* the user says so */
    struct sample_sums *self_by_match;

    /* Private. */
    struct interner operands;
    uint8_t *stack_flags; /* by stack */
    int64_t first_time, last_time;
};

/* Call this once `tree` is built. Sets the tree's total and the flags. Fails with
 * EINVAL, naming the side by `title`, if it has no weight or a negative one. */
bool side_measure(struct side *side, const char *title, struct error *err) MUST_CHECK;
void side_free(struct side *side);

/* Drops the rows that were sampled in the kernel. Returns whether there were any. */
bool side_drop_kernel_rows(struct side *side);

/* Adds each row to sums[index_of_node[node]], where `node` is the end of the row's stack. If
 * `index_of_node` is NULL, adds it to sums[node]. */
void side_sum_rows(const struct side *side, const uint32_t *index_of_node,
                   struct sample_sums *sums);
/* Adds each row to sums[index_of_row[row]]. */
void side_sum_rows_by_row(const struct side *side, const uint32_t *index_of_row,
                          struct sample_sums *sums);
