#include "core/query/views/diff/merged_tree.h"

#include <math.h>

/* The width of the heavier side. It is small enough to be exact in JavaScript, and large enough
 * that any sample has a width. */
static const double WHOLE_WIDTH = 1e12;

static string_id copy_string(struct builder *names, const struct profile *from, string_id id)
{
    return builder_bytes(names, profile_string(from, id), profile_string_size(from, id));
}

/* The new function has the same key as in the table of changes. */
static frame_id add_match_frame(struct builder *names, const struct matching *matching,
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

static bool add_match_frames(struct merged_tree *merged, const struct comparison *c,
                             frame_id *frame_of_match)
{
    struct builder *names = &merged->names;
    for (int side = 0; side < SIDES; side++) {
        for (uint32_t node = 1; node < c->sides[side].tree.nodes.count; node++) {
            uint32_t match = comparison_match_of_node(c, side, node);
            if (frame_of_match[match])
                continue;
            frame_id frame =
                add_match_frame(names, &c->matching, &c->matching.matches.items[match]);
            if (names->failed ||
                !vec_resize(&merged->match_of_function, names->profile->functions.count))
                return false;
            frame_of_match[match] = frame;
            merged->match_of_function.items[names->profile->frames.items[frame].function] = match;
        }
    }
    const struct side *new = &c->sides[NEW];
    merged->event.name = copy_string(names, new->profile, new->tree.event->name);
    merged->event.unit = builder_string(names, "width");
    return !names->failed;
}

/* `node_of_stack` is indexed here by the base's nodes, followed by the new side's. */
static bool merge_paths(struct merged_tree *merged, const struct comparison *c,
                        const frame_id *frame_of_match)
{
    SCOPED(stack_tree_free) struct stack_tree paths = { merged->names.profile, CALLS_BY_FUNCTION };
    size_t base_count = c->sides[BASE].tree.nodes.count;
    u32_vec *places = &merged->tree.node_of_stack;
    if (!stack_tree_add_root(&paths) ||
        !vec_resize(places, base_count + c->sides[NEW].tree.nodes.count))
        return false;
    for (int side = 0; side < SIDES; side++) {
        const call_nodes *nodes = &c->sides[side].tree.nodes;
        uint32_t *node_of = places->items + (side == NEW ? base_count : 0);
        merged->node_of[side] = node_of;
        for (uint32_t id = 1; id < nodes->count; id++) {
            frame_id frame = frame_of_match[comparison_match_of_node(c, side, id)];
            node_of[id] = stack_tree_child(&paths, node_of[nodes->items[id].parent], frame,
                                           nodes->items[id].inlined);
            if (node_of[id] == NO_NODE)
                return false;
        }
    }
    merged->tree.nodes = paths.nodes;
    paths.nodes = (call_nodes){ 0 };
    return call_tree_renumber(&merged->tree);
}

/* The width of one stored weight. By share, the two sides are equally wide. */
static double width_of_weight(const struct comparison *c, int side, enum flame_widths widths)
{
    const struct sample_sums *whole = c->noise.whole;
    if (widths == (side == BASE ? WIDTHS_NEW : WIDTHS_BASE))
        return 0;
    return WHOLE_WIDTH * c->sides[side].scale /
           (c->noise.measure == BY_SHARE ? whole[side].weight
                                         : MAX(whole[BASE].weight, whole[NEW].weight));
}

static bool sum_widths(struct merged_tree *merged, const struct comparison *c,
                       enum flame_widths widths)
{
    struct call_tree *tree = &merged->tree;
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
                &endings[merged->node_of[side][call_tree_node_of_row(own, *row)]];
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
        if (!vec_push(&tree->node_sums, (struct node_sum){ node, amount }))
            return false;
        amount_add(&tree->total, amount);
    }
    struct call_group all = { .total = tree->total, .end_sum = (uint32_t)tree->node_sums.count };
    return vec_push(&tree->groups, all);
}

bool merged_tree_build(struct merged_tree *merged, const struct comparison *c,
                       enum flame_widths widths)
{
    SCOPED(free_pointer)
    frame_id *frame_of_match = calloc(c->matching.matches.count, sizeof *frame_of_match);
    merged->tree.profile = merged->names.profile = profile_new();
    merged->tree.event = &merged->event;
    return frame_of_match && merged->names.profile && add_match_frames(merged, c, frame_of_match) &&
           merge_paths(merged, c, frame_of_match) && sum_widths(merged, c, widths);
}

void merged_tree_free(struct merged_tree *merged)
{
    call_tree_free(&merged->tree);
    vec_free(&merged->match_of_function);
    builder_free(&merged->names);
    profile_free(merged->names.profile);
}
