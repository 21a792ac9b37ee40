/* The engine under every view and export. It turns the selected samples' stacks of locations into
 * one tree of calls, expanding each distinct stack's inline frames once, and tallies the samples
 * on it. Whatever reshapes stacks belongs in this step, so that all printers agree.
 *
 * Nothing here or in its users recurses, since stacks may be tens of thousands of frames deep. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/groups.h"

#define NO_NODE UINT32_MAX

/* What makes two calls from one node the same child. */
enum call_detail {
    CALLS_BY_FUNCTION,
    CALLS_BY_NAME, /* overloads and namesakes in other modules are merged */
    CALLS_BY_LINE,
};

/* Node 0 is the root, which is no call and has no samples of its own: an empty stack is a call of
 * [unknown]. Nodes are in preorder, so a node's subtree is the range from itself to `end`. */
struct call_node {
    uint32_t parent, end, depth;
    function_id function;
    frame_id frame; /* one of those that the node stands for */
    bool inlined;   /* in all of them */
};

/* The samples of one group whose stacks end at one node. */
struct tally {
    uint32_t node;
    struct amount amount;
};

/* Zero-initialise it. It borrows from the profile, which must not change meanwhile. */
struct call_tree {
    const struct profile *profile;
    const struct event *event;
    struct amount total;
    bool has_negative_weight;
    VEC(struct call_node) nodes;
    u32_vec node_of_stack;     /* meaningful for the selected stacks */
    call_groups groups;        /* those with selected samples */
    u32_vec rows;              /* the selected rows of the event, by group */
    VEC(struct tally) tallies; /* by group, then by node */
};

/* `grouping` holds enum grouping bits, whose columns need not exist. */
bool call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct selection *selection, enum call_detail detail, unsigned grouping,
                     struct error *err) MUST_CHECK;
void call_tree_free(struct call_tree *tree);

/* For what draws weights as widths, named by `drawing`: fails if any selected weight is negative.
 */
bool call_tree_refuse_negative(const struct call_tree *tree, const char *drawing, struct error *err)
    MUST_CHECK;
/* Puts each group's rows in the order of time, or else in the order stored. */
void call_tree_sort_rows(struct call_tree *tree);
/* Replaces `path` with the nodes from the outermost call to this one. False without memory. */
bool call_tree_path(const struct call_tree *tree, uint32_t node, u32_vec *path) MUST_CHECK;

static inline uint32_t call_tree_node_of_row(const struct call_tree *tree, uint32_t row)
{
    return tree->node_of_stack.items[tree->event->samples.stack[row]];
}

/* The members `event` and `total`, with which every reply begins. */
void call_tree_write_heading(const struct call_tree *tree, struct json_writer *json);
void call_tree_write_amount(const struct call_tree *tree, struct json_writer *json, const char *key,
                            struct amount amount);

/* "user", "kernel", "jit", "marker" or "unknown". */
const char *module_kind_name(uint32_t kind);
