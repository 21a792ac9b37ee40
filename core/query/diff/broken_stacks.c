#include "core/query/diff/broken_stacks.h"

/* Below a thread's name, a true root is at depth 2. */
enum { DEEP = 3 };

struct rooting {
    double share[SIDES]; /* of the stacks that begin with the function */
    bool is_deep[SIDES];
};

static bool find_roots(const struct comparison *c, int side, struct rooting *rootings)
{
    const struct call_tree *tree = &c->sides[side].tree;
    SCOPED(free_pointer) uint32_t *root_of = calloc(tree->nodes.count, sizeof *root_of);
    if (!root_of)
        return false;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        uint32_t match = comparison_match_of_node(c, side, id);
        root_of[id] = node->parent ? root_of[node->parent] : match;
        rootings[match].is_deep[side] |= node->depth >= DEEP;
    }
    vec_each(row, &tree->rows)
        rootings[root_of[call_tree_node_of_row(tree, *row)]].share[side] +=
            (double)tree->event->samples.weight[*row] / (double)tree->total.weight;
    return true;
}

bool comparison_find_broken_stacks(struct comparison *c)
{
    const struct matching *matching = &c->matching;
    if (c->sides[BASE].profile == c->sides[NEW].profile)
        return true;
    SCOPED(free_pointer)
    struct rooting *rootings = calloc(matching->matches.count, sizeof *rootings);
    if (!rootings || !find_roots(c, BASE, rootings) || !find_roots(c, NEW, rootings))
        return false;
    for (int side = 0; side < SIDES; side++) {
        double broken = 0;
        for (size_t i = 0; i < matching->matches.count; i++) {
            const struct match *match = &matching->matches.items[i];
            if (rootings[i].is_deep[!side] ||
                (match->is_unnamed && !match_has_module(matching, match, side)))
                broken += MAX(rootings[i].share[side] - rootings[i].share[!side], 0);
        }
        c->sides[side].truncated = MIN(c->sides[side].truncated + broken, 1);
    }
    return true;
}
