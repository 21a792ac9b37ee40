/* Both sides of a comparison merged into one call tree, which views/flame/ can expand like any
 * other. Its weights are only widths to draw. */
#pragma once

#include "core/profile/builder.h"
#include "core/query/views/diff/comparison.h"

enum flame_widths { WIDTHS_BOTH, WIDTHS_BASE, WIDTHS_NEW };

/* Zero-initialise it, and do not move it. It borrows nothing. */
struct merged_tree {
    struct call_tree tree;
    const uint32_t *node_of[SIDES]; /* by the side's own node */
    u32_vec match_of_function;      /* by the function of `tree` */

    /* Private. The tree's profile has a function for each match that was sampled. */
    struct builder names;
    struct event event;
};

/* A path with no width still has a node and a sum. Returns false if memory runs out. */
bool merged_tree_build(struct merged_tree *merged, const struct comparison *comparison,
                       enum flame_widths widths) MUST_CHECK;
void merged_tree_free(struct merged_tree *merged);
