/* A flamegraph over a call tree, expanded lazily: only where it is viewed. A complete inverted tree
 * can be far larger than the profile, and so can a tree that is split by thread.
 *
 * Each sum of the call tree has a walker, which moves down its stack, or up it when inverted. A
 * branch is the range of walkers that have followed the same path. Expanding a branch moves each of
 * its walkers one step. */
#pragma once

#include "core/query/select/call_path.h"
#include "core/query/select/search.h"
#include "core/query/tree/call_tree.h"

/* The maximum number of walker steps for one reply. Only recursion that was sampled at thousands of
 * depths reaches it, and zooming in then shows the rest. */
enum { STEP_BUDGET = 60000000 };

enum flame_split { SPLIT_NONE, SPLIT_PROCESS, SPLIT_THREAD, SPLIT_LABEL };
enum branch_kind { BRANCH_ALL, BRANCH_GROUP, BRANCH_FUNCTION };

struct flame_branch {
    enum branch_kind kind;
    uint32_t subject; /* a group's index or a function_id */
    uint32_t node;    /* one of the call nodes that it represents */
    uint32_t steps;   /* the number of functions on its path, including itself */
    uint32_t first_walker, end_walker;
    uint64_t group_hash, path_hash;
    struct amount total;
    int64_t start, self, matched;
    bool inlined, matches;
};

typedef VEC(struct flame_branch) branch_list;

struct walker {
    uint32_t leaf, at; /* call nodes; `at` is 0 before the first step */
    /* When inverted, its own amount. Otherwise walkers keep their order, and these two are the sums
     * of all up to this one. */
    struct amount amount;
    int64_t matched;
};

/* Set the first four fields, and zero the rest. */
struct lazy_tree {
    const struct call_tree *tree;
    enum flame_split split;
    bool inverted;
    struct search *search; /* or NULL */

    VEC(struct walker) walkers, spare_walkers;
    struct amount matched;
    uint32_t *last_match;    /* by node: the depth of the innermost match on its path, or 0 */
    uint8_t *search_results; /* by function */
    uint32_t *child_slots;   /* by function; all 0 between expansions */
    size_t steps_taken;
};

static inline struct amount walker_amount(const struct lazy_tree *lazy_tree, uint32_t walker)
{
    return lazy_tree->inverted ? lazy_tree->walkers.items[walker].amount
                               : lazy_tree->tree->node_sums.items[walker].amount;
}

/* These return false if memory runs out. */
bool lazy_tree_begin(struct lazy_tree *lazy_tree, struct flame_branch *root) MUST_CHECK;
void lazy_tree_free(struct lazy_tree *lazy_tree);
/* Sets the branch's self weight, and replaces `children` with its children, sorted by name and
 * positioned. A branch can be expanded only once. */
bool branch_expand(struct lazy_tree *lazy_tree, struct flame_branch *branch, branch_list *children)
    MUST_CHECK;

/* Parses `split`: none, process, thread or label:KEY. Sets the enum grouping bits for
 * call_tree_build, and the label column of a tree that is not built yet. */
bool flame_split_parse(enum flame_split *split, unsigned *grouping, struct call_tree *tree,
                       struct params *params, struct error *err) MUST_CHECK;
/* Fails with EINVAL if the tree's samples lack the threads that the split needs. */
bool flame_split_check(enum flame_split split, const struct call_tree *tree, struct error *err)
    MUST_CHECK;

/* The text of a group's box. */
struct group_label {
    char text[160];
};
struct group_label group_label(const struct lazy_tree *lazy_tree, uint32_t group);

uint64_t hash_of_group(const struct lazy_tree *lazy_tree, uint32_t group);
uint64_t hash_with_call(struct lazy_tree *lazy_tree, uint64_t path_hash, function_id id);
