/* A flamegraph over a call tree, unfolded only where it is looked at. A whole inverted tree can be
 * far larger than the profile, and so can a tree that is split by thread.
 *
 * Each tally of the call tree is a walker, which goes down its stack, or up it when inverted. A
 * branch is the run of walkers that have come the same way, and to expand it is to move each of
 * them one step. */
#pragma once

#include "core/query/call_path.h"
#include "core/query/call_tree.h"
#include "core/query/search.h"

/* The steps of walkers that one reply may take. Only a recursion that was sampled at thousands of
 * depths meets this, and asking from further down shows the rest. */
enum { STEP_BUDGET = 60000000 };

enum flame_split { SPLIT_NONE, SPLIT_PROCESS, SPLIT_THREAD };
enum branch_kind { BRANCH_ALL, BRANCH_GROUP, BRANCH_FUNCTION };

struct branch {
    enum branch_kind kind;
    uint32_t subject; /* a group's index or a function_id */
    uint32_t node;    /* a call node that it stands for */
    uint32_t steps;   /* functions on the way here, this one included */
    uint32_t first_walker, end_walker;
    uint64_t group_hash, path_hash;
    struct amount total;
    int64_t start, self, matched;
    bool inlined, matches;
};

typedef VEC(struct branch) branch_list;

struct walker {
    uint32_t leaf, at; /* call nodes; `at` is 0 before the first step */
    struct amount amount;
};

/* Set the first four fields, and zero the rest. */
struct unfolding {
    const struct call_tree *tree;
    enum flame_split split;
    bool inverted;
    struct search *search; /* or NULL */

    VEC(struct walker) walkers, spare_walkers;
    struct amount matched;
    uint32_t *last_match;       /* by node: the depth of the innermost match on its path, or 0 */
    uint8_t *function_verdicts; /* by function */
    uint64_t *function_hashes;  /* by function; 0 until needed */
    uint32_t *child_slots;      /* by function; all 0 between expansions */
    size_t steps_taken;
};

/* These give false when memory runs out. */
bool unfolding_begin(struct unfolding *unfolding, struct branch *root) MUST_CHECK;
void unfolding_free(struct unfolding *unfolding);
/* Sets the branch's self weight, and replaces `children` with its own, sorted by name and placed.
 * A branch can be expanded once. */
bool branch_expand(struct unfolding *unfolding, struct branch *branch, branch_list *children)
    MUST_CHECK;

/* A thread's or a process's label. */
struct group_label {
    char text[160];
};
struct group_label group_label(const struct unfolding *unfolding, uint32_t group);

uint64_t hash_of_group(const struct unfolding *unfolding, uint32_t group);
uint64_t hash_with_call(struct unfolding *unfolding, uint64_t path_hash, function_id id);
