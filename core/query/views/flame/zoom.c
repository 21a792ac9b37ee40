#include "core/query/views/flame/zoom.h"

struct call_path branch_path(const struct flame_branch *branch)
{
    return (struct call_path){ branch->group_hash ^ branch->path_hash, branch->steps };
}

/* Sets each node's hash to that of the first `steps` calls on its path. */
static void hash_downward(struct lazy_tree *lazy, uint32_t steps, uint64_t *hashes)
{
    for (size_t id = 1; id < lazy->tree->nodes.count; id++) {
        const struct call_node *node = &lazy->tree->nodes.items[id];
        uint64_t above = hashes[node->parent];
        hashes[id] = node->depth > steps ? above : hash_with_call(lazy, above, node->function);
    }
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

bool route_to_branch(struct lazy_tree *lazy, const char *name, u32_vec *route, bool *found)
{
    const struct call_tree *tree = lazy->tree;
    struct call_path target;
    *found = false;
    if (!call_path_parse(name, &target))
        return true;
    *found = target.hash == 0 && target.steps == 0;
    SCOPED(free_pointer) uint64_t *hashes = calloc(tree->nodes.count, sizeof *hashes);
    if (!hashes)
        return false;
    if (!lazy->inverted)
        hash_downward(lazy, target.steps, hashes);
    for (uint32_t group = 0; !*found && group < tree->groups.count; group++) {
        const struct call_group *range = &tree->groups.items[group];
        uint64_t group_hash = hash_of_group(lazy, group);
        for (uint32_t i = range->first_sum; i < range->end_sum; i++) {
            uint32_t leaf = tree->node_sums.items[i].node;
            if (tree->nodes.items[leaf].depth < target.steps)
                continue;
            if (lazy->inverted && !hashes[leaf])
                hashes[leaf] = hash_upward(lazy, target.steps, leaf);
            *found = call_path_kept_bits(hashes[leaf] ^ group_hash) == target.hash;
            if (*found)
                return route_along(lazy, group, leaf, target.steps, route);
        }
    }
    return true;
}
