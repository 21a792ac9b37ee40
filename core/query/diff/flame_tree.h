/* Both sides of a comparison as one call tree, which core/query/flame/ unfolds like any other. Its
 * weights are only widths to draw. */
#pragma once

#include "core/profile/builder.h"
#include "core/query/diff/comparison.h"

enum flame_widths { WIDTHS_BOTH, WIDTHS_BASE, WIDTHS_NEW };

/* Zero-initialise it, and do not move it. It borrows nothing. */
struct joint_tree {
    struct call_tree tree;
    const uint32_t *node_of[SIDES]; /* by the side's own node */
    u32_vec match_of_function;      /* by the function of `tree` */

    /* Its own. The tree's profile has a function for each match that was sampled. */
    struct builder names;
    struct event event;
};

/* A path with no width still has its node and its tally. False when memory runs out. */
bool joint_tree_build(struct joint_tree *joint, const struct comparison *comparison,
                      enum flame_widths widths) MUST_CHECK;
void joint_tree_free(struct joint_tree *joint);
