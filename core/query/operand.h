/* Finds in a profile what a transform's operand names. */
#pragma once

#include "core/query/stack_tree.h"
#include "core/query/transform.h"

/* Fails with EINVAL, naming the transform, if the profile has no such function or module. A path
 * may be one that no stack takes. */
bool operand_check(const struct profile *profile, struct transform transform, struct error *err)
    MUST_CHECK;

/* A flag for each node of the tree, which the caller frees: whether it calls the function, lies in
 * the module or ends the path. NULL on failure. */
bool *operand_mark_nodes(const struct stack_tree *tree, struct transform transform,
                         struct error *err);
