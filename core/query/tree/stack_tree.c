#include "core/query/tree/stack_tree.h"

#include "core/query/tree/interpreter_frames.h"

void stack_tree_free(struct stack_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->node_of_stack);
    vec_free(&tree->first_children);
    map_free(&tree->other_children);
}

static bool add_node(struct stack_tree *tree, struct call_node node)
{
    return tree->nodes.count < INT32_MAX && vec_push(&tree->nodes, node) &&
           vec_push(&tree->first_children, (struct first_child){ 0 });
}

bool stack_tree_add_root(struct stack_tree *tree)
{
    return add_node(tree, (struct call_node){ 0 });
}

uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, frame_id id, bool inlined)
{
    function_id function = tree->profile->frames.items[id].function;
    uint32_t label = tree->detail == CALLS_BY_LINE   ? id
                     : tree->detail == CALLS_BY_NAME ? tree->profile->functions.items[function].name
                                                     : function;
    struct first_child *first = &tree->first_children.items[parent];
    uint32_t child = !first->node ? MAP_ABSENT
                     : first->label == label
                         ? first->node
                         : map_get(&tree->other_children, pair_key(parent, label));
    if (child != MAP_ABSENT) {
        tree->nodes.items[child].inlined &= inlined;
        return child;
    }
    child = (uint32_t)tree->nodes.count;
    if (!first->node)
        *first = (struct first_child){ label, child };
    else if (!map_put(&tree->other_children, pair_key(parent, label), child))
        return NO_NODE;
    struct call_node node = { .parent = parent, .function = function, .frame = id };
    node.depth = tree->nodes.items[parent].depth + 1;
    node.inlined = inlined;
    return add_node(tree, node) ? child : NO_NODE;
}

/* `chain` is scratch space for the inline frames, or NULL to leave them out. */
static uint32_t descend_through_location(struct stack_tree *tree, uint32_t node,
                                         location_id location, u32_vec *chain)
{
    const struct profile *profile = tree->profile;
    frame_id frame = profile->locations.items[location].frame;
    for (frame_id outer; (outer = profile->frames.items[frame].inlined_into); frame = outer)
        if (chain && !vec_push(chain, frame))
            return NO_NODE;
    node = stack_tree_child(tree, node, frame, false);
    while (chain && chain->count && node != NO_NODE)
        node = stack_tree_child(tree, node, chain->items[--chain->count], true);
    return node;
}

bool stack_tree_expand(struct stack_tree *tree, const struct samples *samples, const u32_vec *rows,
                       bool no_inline)
{
    enum { SAMPLED = 1, CALLS_SAMPLED = 2 };
    const struct profile *profile = tree->profile;
    size_t count = profile->stacks.count;
    SCOPED(vec_release) u32_vec chain = { 0 };
    SCOPED(shown_stacks_free) struct shown_stacks shown = { 0 };
    SCOPED(free_pointer) uint8_t *use = calloc(count, sizeof *use);
    if (!use || !vec_resize(&tree->node_of_stack, count) || !stack_tree_add_root(tree) ||
        (!tree->shows_interpreter && !shown_stacks_build(&shown, profile)))
        return false;
    vec_each(row, rows)
        use[samples->stack[*row]] = SAMPLED;
    for (stack_id id = (stack_id)count; id-- > 1;)
        use[shown_caller(&shown, profile, id)] |= use[id] ? CALLS_SAMPLED : 0;

    uint32_t *node_of = tree->node_of_stack.items;
    for (stack_id id = 1; id < count; id++) {
        if (!use[id])
            continue;
        node_of[id] = node_of[shown_caller(&shown, profile, id)];
        if (shown_leaf(&shown, id) == id)
            node_of[id] = descend_through_location(
                tree, node_of[id], profile->stacks.items[id].location, no_inline ? NULL : &chain);
        if (node_of[id] == NO_NODE)
            return false;
    }
    for (size_t id = 1; id < count; id++)
        node_of[id] = use[id] & SAMPLED ? node_of[id] : 0;
    node_of[0] = use[0] & SAMPLED ? stack_tree_child(tree, 0, 0, false) : 0;
    return node_of[0] != NO_NODE;
}

void stack_tree_keep_rows(const struct stack_tree *tree, const struct samples *samples,
                          u32_vec *rows)
{
    size_t kept = 0;
    vec_each(row, rows)
        if (tree->node_of_stack.items[samples->stack[*row]])
            rows->items[kept++] = *row;
    rows->count = kept;
}
