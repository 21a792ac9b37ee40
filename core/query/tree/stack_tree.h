/* Turns stacks of locations into one tree of calls, expanding each distinct stack's inline frames
 * once. It has no weights: the call tree sums samples on it. */
#pragma once

#include "core/profile/profile.h"

#define NO_NODE UINT32_MAX

/* What makes two calls from one node the same child. */
enum call_detail {
    CALLS_BY_FUNCTION,
    CALLS_BY_NAME, /* overloads and namesakes in other modules are merged */
    CALLS_BY_LINE,
};

/* Node 0 is the root, which is no call and has no samples of its own: an empty stack is a call of
 * [unknown]. Parents precede their children. */
struct call_node {
    uint32_t parent, end, depth; /* `end` is set only in a call tree */
    function_id function;
    frame_id frame; /* one of the frames that were merged into the node */
    bool inlined;   /* in all of them */
};

typedef VEC(struct call_node) call_nodes;

/* Most nodes have one child. It is stored beside the node, which saves a lookup in the hash map. */
struct first_child {
    uint32_t label, node;
};

/* Set the first two fields, and zero the rest. */
struct stack_tree {
    const struct profile *profile;
    enum call_detail detail;

    bool shows_interpreter; /* when it is expanded; see interpreter_frames.h */
    call_nodes nodes;
    u32_vec node_of_stack; /* where a sampled stack ends; 0 for any other, or a dropped one */
    VEC(struct first_child) first_children;
    struct map other_children;
};

/* These return false or NO_NODE if memory runs out. */
bool stack_tree_add_root(struct stack_tree *tree) MUST_CHECK;
/* Returns the parent's child for this call, and adds it if it is new. */
uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, frame_id id, bool inlined);
/* Fills an empty tree with the stacks of those rows. */
bool stack_tree_expand(struct stack_tree *tree, const struct samples *samples, const u32_vec *rows,
                       bool no_inline) MUST_CHECK;
void stack_tree_free(struct stack_tree *tree);

/* Removes the rows whose stacks were dropped. */
void stack_tree_keep_rows(const struct stack_tree *tree, const struct samples *samples,
                          u32_vec *rows);
