#include "core/query/flame/zoom.h"

enum { DIGIT_BITS = 5, RADIX = 1 << DIGIT_BITS, HASH_DIGITS = 10, MOST_STEP_DIGITS = 6 };
static const char DIGITS[RADIX + 1] = "0123456789abcdefghijklmnopqrstuv";
static const uint64_t HASH_MASK = (UINT64_C(1) << HASH_DIGITS * DIGIT_BITS) - 1;

struct target {
    uint64_t hash;
    uint32_t steps;
};

struct branch_name branch_name(const struct branch *branch)
{
    struct branch_name name = { { 0 } };
    size_t length = 0;
    for (uint64_t hash = branch->group_hash ^ branch->path_hash; length < HASH_DIGITS;
         hash /= RADIX)
        name.text[length++] = DIGITS[hash % RADIX];
    for (uint32_t steps = branch->steps; steps; steps /= RADIX)
        name.text[length++] = DIGITS[steps % RADIX];
    return name;
}

static uint64_t read_digits(const char *text, size_t count)
{
    uint64_t value = 0;
    while (count-- > 0)
        value = value * RADIX + (uint64_t)(strchr(DIGITS, text[count]) - DIGITS);
    return value;
}

static bool parse_name(const char *name, struct target *target)
{
    size_t length = strspn(name, DIGITS);
    if (name[length] || length < HASH_DIGITS || length > HASH_DIGITS + MOST_STEP_DIGITS)
        return false;
    target->hash = read_digits(name, HASH_DIGITS);
    target->steps = (uint32_t)read_digits(name + HASH_DIGITS, length - HASH_DIGITS);
    return true;
}

/* Gives each node the hash of the first `steps` calls on the way down to it. */
static void hash_downward(struct unfolding *u, uint32_t steps, uint64_t *hashes)
{
    for (size_t id = 1; id < u->tree->nodes.count; id++) {
        const struct call_node *node = &u->tree->nodes.items[id];
        uint64_t above = hashes[node->parent];
        hashes[id] = node->depth > steps ? above : hash_with_call(u, above, node->function);
    }
}

static uint64_t hash_upward(struct unfolding *u, uint32_t steps, uint32_t node)
{
    uint64_t hash = 0;
    for (; steps; steps--, node = u->tree->nodes.items[node].parent)
        hash = hash_with_call(u, hash, u->tree->nodes.items[node].function);
    return hash;
}

static bool route_along(const struct unfolding *u, uint32_t group, uint32_t leaf, uint32_t steps,
                        u32_vec *route)
{
    SCOPED(vec_release) u32_vec path = { 0 };
    if (!call_tree_path(u->tree, leaf, &path) ||
        (u->split != SPLIT_NONE && !vec_push(route, group)))
        return false;
    for (size_t step = 0; step < steps; step++) {
        uint32_t node = path.items[u->inverted ? path.count - 1 - step : step];
        if (!vec_push(route, u->tree->nodes.items[node].function))
            return false;
    }
    return true;
}

bool route_to_branch(struct unfolding *u, const char *name, u32_vec *route, bool *found)
{
    const struct call_tree *tree = u->tree;
    struct target target;
    *found = false;
    if (!parse_name(name, &target))
        return true;
    *found = target.hash == 0 && target.steps == 0;
    SCOPED(free_pointer) uint64_t *hashes = calloc(tree->nodes.count, sizeof *hashes);
    if (!hashes)
        return false;
    if (!u->inverted)
        hash_downward(u, target.steps, hashes);
    for (uint32_t group = 0; !*found && group < tree->groups.count; group++) {
        const struct call_group *range = &tree->groups.items[group];
        uint64_t group_hash = hash_of_group(u, group);
        for (uint32_t i = range->first_tally; i < range->end_tally; i++) {
            uint32_t leaf = tree->tallies.items[i].node;
            if (tree->nodes.items[leaf].depth < target.steps)
                continue;
            if (u->inverted && !hashes[leaf])
                hashes[leaf] = hash_upward(u, target.steps, leaf);
            *found = ((hashes[leaf] ^ group_hash) & HASH_MASK) == target.hash;
            if (*found)
                return route_along(u, group, leaf, target.steps, route);
        }
    }
    return true;
}
