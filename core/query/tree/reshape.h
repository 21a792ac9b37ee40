/* Carries out transforms. Each is one pass that copies a stack tree into a new one, so its cost
 * follows the distinct calls and not the samples or the depth of their stacks. */
#pragma once

#include "core/query/select/selection.h"
#include "core/query/tree/stack_tree.h"

/* Returns a flag for each node of the tree, which the caller frees: whether it calls the
 * transform's function, is in its module or ends its path. Returns NULL on failure. */
bool *reshape_mark_nodes(const struct stack_tree *tree, struct transform transform,
                         struct error *err);

/* The tree must be CALLS_BY_LINE, so that no calls which a transform distinguishes are merged yet.
 * It stays so, and may be left with nodes that no stack reaches. Unless `subject` is NULL, it is
 * set to a function that the operand matched in this tree, or to NO_NODE. SELECT_NO_IDLE is about
 * threads, which a tree does not know, so the caller must apply it. */
bool reshape_apply(struct stack_tree *tree, struct transform transform, function_id *subject,
                   struct error *err) MUST_CHECK;

/* Fills an empty tree with the stacks of the rows, transformed, and removes the dropped rows. */
bool reshape_rows(struct stack_tree *tree, const struct samples *samples, u32_vec *rows,
                  const transform_list *transforms, struct error *err) MUST_CHECK;

/* Fills an empty list with the rows that pass the filters and that no transform drops. The event is
 * that of a struct spans. Returns false if memory runs out. */
bool selection_rows(const struct selection *selection, const struct profile *profile,
                    const struct event *event, u32_vec *rows) MUST_CHECK;
