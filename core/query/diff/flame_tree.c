#include "core/query/diff/flame_tree.h"

#include <math.h>

/* Of the heavier side. It leaves JavaScript's numbers exact, and any sample wide enough to count.
 */
static const double WHOLE_WIDTH = 1e12;

static string_id copy_string(struct builder *names, const struct profile *from, string_id id)
{
    return builder_bytes(names, profile_string(from, id), profile_string_size(from, id));
}

/* It has the key that the table of changes gives the function. */
static frame_id name_match(struct builder *names, const struct matching *matching,
                           const struct match *match)
{
    enum side_index side = match_side(match);
    const struct profile *from = matching->profiles[side];
    struct function function = from->functions.items[match->function[side]];
    struct module module = from->modules.items[function.module];
    module.name = copy_string(names, from, module.name);
    module.path = copy_string(names, from, module.path);
    module.build_id = copy_string(names, from, module.build_id);
    function.module = builder_module(names, module);
    function.name = function.plain_name = builder_string(names, match->name);
    function.defined_at = copy_string(names, from, function.defined_at);
    function.folded_with = copy_string(names, from, function.folded_with);
    function.linkage_name =
        match->is_pool ? function.name : copy_string(names, from, function.linkage_name);
    return builder_frame(names, (struct frame){ builder_function(names, function) });
}

static bool name_sampled_matches(struct joint_tree *joint, const struct comparison *c,
                                 frame_id *frame_of_match)
{
    struct builder *names = &joint->names;
    for (int side = 0; side < SIDES; side++) {
        for (uint32_t node = 1; node < c->sides[side].tree.nodes.count; node++) {
            uint32_t match = comparison_match_of_node(c, side, node);
            if (frame_of_match[match])
                continue;
            frame_id frame = name_match(names, &c->matching, &c->matching.matches.items[match]);
            if (names->failed ||
                !vec_resize(&joint->match_of_function, names->profile->functions.count))
                return false;
            frame_of_match[match] = frame;
            joint->match_of_function.items[names->profile->frames.items[frame].function] = match;
        }
    }
    const struct side *new = &c->sides[NEW];
    joint->event.name = copy_string(names, new->profile, new->tree.event->name);
    joint->event.unit = builder_string(names, "width");
    return !names->failed;
}

/* The nodes of the base, and then those of the new side, take the place of stacks. */
static bool join_paths(struct joint_tree *joint, const struct comparison *c,
                       const frame_id *frame_of_match)
{
    SCOPED(stack_tree_free) struct stack_tree paths = { joint->names.profile, CALLS_BY_FUNCTION };
    size_t base_count = c->sides[BASE].tree.nodes.count;
    u32_vec *places = &joint->tree.node_of_stack;
    if (!stack_tree_add_root(&paths) ||
        !vec_resize(places, base_count + c->sides[NEW].tree.nodes.count))
        return false;
    for (int side = 0; side < SIDES; side++) {
        const call_nodes *nodes = &c->sides[side].tree.nodes;
        uint32_t *node_of = places->items + (side == NEW ? base_count : 0);
        joint->node_of[side] = node_of;
        for (uint32_t id = 1; id < nodes->count; id++) {
            frame_id frame = frame_of_match[comparison_match_of_node(c, side, id)];
            node_of[id] = stack_tree_child(&paths, node_of[nodes->items[id].parent], frame,
                                           nodes->items[id].inlined);
            if (node_of[id] == NO_NODE)
                return false;
        }
    }
    joint->tree.nodes = paths.nodes;
    paths.nodes = (call_nodes){ 0 };
    return call_tree_renumber(&joint->tree);
}

/* The width of one stored weight. By share, the two sides are equally wide. */
static double width_of_weight(const struct comparison *c, int side, enum flame_widths widths)
{
    const struct evidence *whole = c->noise.whole;
    if (widths == (side == BASE ? WIDTHS_NEW : WIDTHS_BASE))
        return 0;
    return WHOLE_WIDTH * c->sides[side].scale /
           (c->noise.measure == BY_SHARE ? whole[side].weight
                                         : MAX(whole[BASE].weight, whole[NEW].weight));
}

static bool tally_widths(struct joint_tree *joint, const struct comparison *c,
                         enum flame_widths widths)
{
    struct call_tree *tree = &joint->tree;
    struct ending {
        double width;
        int64_t samples;
        bool is_sampled;
    };
    SCOPED(free_pointer) struct ending *endings = calloc(tree->nodes.count, sizeof *endings);
    if (!endings)
        return false;
    for (int side = 0; side < SIDES; side++) {
        const struct call_tree *own = &c->sides[side].tree;
        double factor = width_of_weight(c, side, widths);
        vec_each(row, &own->rows) {
            struct ending *ending =
                &endings[joint->node_of[side][call_tree_node_of_row(own, *row)]];
            struct amount amount = spans_amount(&own->spans, *row);
            ending->width += (double)amount.weight * factor;
            ending->samples += amount.samples;
            ending->is_sampled = true;
        }
    }
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        struct ending ending = endings[node];
        if (!ending.is_sampled)
            continue;
        struct amount amount = { MAX(llround(ending.width), ending.width > 0), ending.samples };
        if (!vec_push(&tree->tallies, (struct tally){ node, amount }))
            return false;
        amount_add(&tree->total, amount);
    }
    struct call_group all = { .total = tree->total, .end_tally = (uint32_t)tree->tallies.count };
    return vec_push(&tree->groups, all);
}

bool joint_tree_build(struct joint_tree *joint, const struct comparison *c,
                      enum flame_widths widths)
{
    SCOPED(free_pointer)
    frame_id *frame_of_match = calloc(c->matching.matches.count, sizeof *frame_of_match);
    joint->tree.profile = joint->names.profile = profile_new();
    joint->tree.event = &joint->event;
    return frame_of_match && joint->names.profile &&
           name_sampled_matches(joint, c, frame_of_match) && join_paths(joint, c, frame_of_match) &&
           tally_widths(joint, c, widths);
}

void joint_tree_free(struct joint_tree *joint)
{
    call_tree_free(&joint->tree);
    vec_free(&joint->match_of_function);
    builder_free(&joint->names);
    profile_free(joint->names.profile);
}
