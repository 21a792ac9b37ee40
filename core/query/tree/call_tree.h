/* The engine under every view and export. It turns the selected samples' stacks into one tree of
 * calls, transforms it, and sums the samples on it. Whatever reshapes stacks belongs in this step,
 * so that all views agree.
 *
 * Nothing here or in its users recurses, since stacks may be tens of thousands of frames deep. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/memo.h"
#include "core/query/select/groups.h"
#include "core/query/select/spans.h"
#include "core/query/tree/stack_tree.h"

/* The samples of one group whose stacks end at one node. */
struct node_sum {
    uint32_t node;
    struct amount amount;
};

/* Zero-initialise it. It borrows from the profile, which must not change meanwhile. */
struct call_tree {
    const struct profile *profile;
    const struct event *event; /* that of `spans` */
    struct amount total;
    bool has_negative_weight;
    call_nodes nodes;      /* in preorder, so a node's subtree is the range from itself to `end` */
    u32_vec node_of_stack; /* meaningful for the selected stacks */
    call_groups groups;    /* those with selected samples */
    u32_vec rows;          /* the selected rows of the event, by group */
    VEC(struct node_sum) node_sums; /* by group, then by node */
    uint64_t *function_hashes;      /* the cache for call_path_extend */
    struct spans spans;
    struct label_grouping labels; /* To group by labels, set its columns before building. */
    struct memo_claim kept;       /* if it has an entry, that owns all of the above */
};

/* `grouping` holds enum grouping bits, whose columns need not exist. */
bool call_tree_build(struct call_tree *tree, const struct profile *profile,
                     const struct selection *selection, enum call_detail detail, unsigned grouping,
                     struct error *err) MUST_CHECK;
/* The same, but the tree may be shared with other queries through the profile's memo, so it must
 * not be changed. It has no `rows`. The selection must be as it was parsed. */
bool call_tree_recall(struct call_tree *tree, const struct profile *profile,
                      const struct selection *selection, enum call_detail detail, unsigned grouping,
                      struct error *err) MUST_CHECK;
/* Does the first half of call_tree_build, without groups, sums or total. The rows are in the order
 * stored. */
bool call_tree_expand(struct call_tree *tree, const struct profile *profile,
                      const struct selection *selection, enum call_detail detail, struct error *err)
    MUST_CHECK;
/* Does the first step of call_tree_expand: sets `profile`, `event` and `spans`, and *whole to the
 * event's total. */
bool call_tree_select(struct call_tree *tree, const struct profile *profile,
                      const struct selection *selection, struct amount *whole, struct error *err)
    MUST_CHECK;
/* For a tree that the caller made: puts `nodes`, which are as a stack tree has them, in preorder,
 * and updates `node_of_stack`. Returns false if memory runs out. */
bool call_tree_renumber(struct call_tree *tree) MUST_CHECK;
void call_tree_free(struct call_tree *tree);

/* Fails if any selected weight is negative, which `drawing` could not show as a width. */
bool call_tree_refuse_negative(const struct call_tree *tree, const char *drawing, struct error *err)
    MUST_CHECK;
/* Puts each group's rows in the order of time, or else in the order stored. */
void call_tree_sort_rows(struct call_tree *tree);
/* Replaces `path` with the nodes from the outermost call to this one. Returns false if memory runs
 * out. */
bool call_tree_path(const struct call_tree *tree, uint32_t node, u32_vec *path) MUST_CHECK;

static inline uint32_t call_tree_node_of_row(const struct call_tree *tree, uint32_t row)
{
    return tree->node_of_stack.items[tree->event->samples.stack[row]];
}

/* Writes the members `name`, `unit` and `kind`, and `measure` for the events of --wall. */
void event_write_members(const struct profile *profile, const struct event *event,
                         struct json_writer *json);
/* Writes the members `event` and `total`, with which every reply begins. */
void call_tree_write_heading(const struct call_tree *tree, struct json_writer *json);
void call_tree_write_amount(const struct call_tree *tree, struct json_writer *json, const char *key,
                            struct amount amount);
/* Writes self_weight and total_weight, and the same pair for samples, shares and, where it is
 * known, waiting. */
void call_tree_write_self_and_total(const struct call_tree *tree, struct json_writer *json,
                                    struct amount self, struct amount total);
/* Returns the part's share of the tree's weight, or 0 if that weight is 0. */
double call_tree_share(const struct call_tree *tree, struct amount part);

/* Returns "user", "kernel", "jit", "marker" or "unknown". */
const char *module_kind_name(uint32_t kind);
