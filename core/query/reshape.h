/* Carries out transforms. Each is one pass that copies a stack tree into a new one, so its cost
 * follows the distinct calls and not the samples or the depth of their stacks. */
#pragma once

#include "core/query/stack_tree.h"
#include "core/query/transform.h"

/* The tree must be by line, so that no calls which a transform tells apart are merged yet. It stays
 * so, and may be left with nodes that no stack reaches. Unless `subject` is NULL, it is set to a
 * function that the operand stood for in this tree, or to NO_NODE. TRANSFORM_NO_IDLE is about
 * threads, which a tree does not know, so it is left to the caller. */
bool reshape_apply(struct stack_tree *tree, struct transform transform, function_id *subject,
                   struct error *err) MUST_CHECK;

/* Fills an empty tree with the stacks of the rows, transformed, and removes the dropped rows. */
bool reshape_rows(struct stack_tree *tree, const struct samples *samples, u32_vec *rows,
                  const transform_list *transforms, struct error *err) MUST_CHECK;
