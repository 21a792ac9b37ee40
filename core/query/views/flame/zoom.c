#include "core/query/views/flame/zoom.h"

struct call_path branch_path(const struct flame_branch *branch)
{
    return (struct call_path){ branch->group_hash ^ branch->path_hash, branch->steps };
}

/* Lists the nodes at that depth by the hashes of their paths. Deeper nodes are skipped. */
static bool hash_downward(struct lazy_tree *lazy, uint32_t steps, struct map *node_by_hash)
{
    const call_nodes *nodes = &lazy->tree->nodes;
    SCOPED(vec_release) u64_vec by_depth = { 0 };
    for (uint32_t id = 0; id < nodes->count;) {
        const struct call_node *node = &nodes->items[id];
        uint64_t hash =
            id ? hash_with_call(lazy, by_depth.items[node->depth - 1], node->function) : 0;
        by_depth.count = node->depth;
        if (!vec_push(&by_depth, hash) ||
            (node->depth == steps && !map_put(node_by_hash, call_path_kept_bits(hash), id)))
            return false;
        id = node->depth == steps ? node->end : id + 1;
    }
    return true;
}

static uint64_t hash_upward(struct lazy_tree *lazy, uint32_t steps, uint32_t node)
{
    uint64_t hash = 0;
    for (; steps; steps--, node = lazy->tree->nodes.items[node].parent)
        hash = hash_with_call(lazy, hash, lazy->tree->nodes.items[node].function);
    return hash;
}

static bool route_along(const struct lazy_tree *lazy, uint32_t group, uint32_t leaf, uint32_t steps,
                        u32_vec *route)
{
    SCOPED(vec_release) u32_vec path = { 0 };
    if (!call_tree_path(lazy->tree, leaf, &path) ||
        (lazy->split != SPLIT_NONE && !vec_push(route, group)))
        return false;
    for (size_t step = 0; step < steps; step++) {
        uint32_t node = path.items[lazy->inverted ? path.count - 1 - step : step];
        if (!vec_push(route, lazy->tree->nodes.items[node].function))
            return false;
    }
    return true;
}

/* Returns a leaf of the group that is in the node's subtree, or NO_NODE. */
static uint32_t leaf_below(const struct call_tree *tree, const struct call_group *group,
                           uint32_t node)
{
    for (uint32_t i = group->first_sum; node != MAP_ABSENT && i < group->end_sum; i++) {
        uint32_t leaf = tree->node_sums.items[i].node;
        if (leaf >= node)
            return leaf < tree->nodes.items[node].end ? leaf : NO_NODE;
    }
    return NO_NODE;
}

/* Returns a leaf of the group whose innermost calls have that hash, or NO_NODE. */
static uint32_t leaf_ending_in(struct lazy_tree *lazy, const struct call_group *group,
                               struct call_path path, uint64_t *hash_by_leaf)
{
    for (uint32_t i = group->first_sum; i < group->end_sum; i++) {
        uint32_t leaf = lazy->tree->node_sums.items[i].node;
        if (lazy->tree->nodes.items[leaf].depth < path.steps)
            continue;
        if (!hash_by_leaf[leaf])
            hash_by_leaf[leaf] = hash_upward(lazy, path.steps, leaf);
        if (call_path_kept_bits(hash_by_leaf[leaf]) == path.hash)
            return leaf;
    }
    return NO_NODE;
}

bool route_to_branch(struct lazy_tree *lazy, const char *name, u32_vec *route, bool *found)
{
    const struct call_tree *tree = lazy->tree;
    struct call_path target;
    *found = false;
    if (!call_path_parse(name, &target))
        return true;
    *found = target.hash == 0 && target.steps == 0;
    SCOPED(map_free) struct map node_by_hash = { 0 };
    SCOPED(free_pointer)
    uint64_t *hash_by_leaf =
        lazy->inverted ? calloc(tree->nodes.count, sizeof *hash_by_leaf) : NULL;
    if (lazy->inverted ? !hash_by_leaf : !hash_downward(lazy, target.steps, &node_by_hash))
        return false;
    for (uint32_t index = 0; !*found && index < tree->groups.count; index++) {
        const struct call_group *group = &tree->groups.items[index];
        struct call_path path = { call_path_kept_bits(target.hash ^ hash_of_group(lazy, index)),
                                  target.steps };
        uint32_t leaf = hash_by_leaf ? leaf_ending_in(lazy, group, path, hash_by_leaf)
                                     : leaf_below(tree, group, map_get(&node_by_hash, path.hash));
        *found = leaf != NO_NODE;
        if (*found)
            return route_along(lazy, index, leaf, target.steps, route);
    }
    return true;
}
