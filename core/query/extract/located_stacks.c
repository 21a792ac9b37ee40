#include "core/query/extract/located_stacks.h"

#include "core/query/tree/interpreter_frames.h"
#include "core/query/tree/reshape.h"

struct origin {
    location_id location;
    frame_id frame;
};

/* What a call became in the target. */
struct placed_call {
    stack_id caller; /* of the location that it is in */
    frame_id frame;
    stack_id stack; /* that ends with it; 0 until needed */
};

struct rebuilding {
    struct copier *copier;
    struct profile shadow;      /* owns only its frames and locations */
    VEC(struct origin) origins; /* by frame of the shadow */
    struct stack_tree tree;
    VEC(struct placed_call) calls; /* by node */
};

static void rebuilding_free(struct rebuilding *r)
{
    vec_free(&r->shadow.frames);
    vec_free(&r->shadow.locations);
    vec_free(&r->origins);
    stack_tree_free(&r->tree);
    vec_free(&r->calls);
}

static bool shadow_location(struct rebuilding *r, location_id id)
{
    const struct profile *from = r->copier->from;
    frame_id innermost = from->locations.items[id].frame, at = innermost;
    size_t first = r->origins.count, depth = 1;
    while ((at = from->frames.items[at].inlined_into))
        depth++;
    if (first + depth > INT32_MAX || !vec_resize(&r->origins, first + depth) ||
        !vec_resize(&r->shadow.frames, first + depth))
        return false;
    r->shadow.locations.items[id].frame = (frame_id)(first + depth - 1);
    for (at = innermost; depth--; at = from->frames.items[at].inlined_into) {
        struct frame *frame = &r->shadow.frames.items[first + depth];
        *frame = from->frames.items[at];
        frame->inlined_into = depth ? (frame_id)(first + depth - 1) : 0;
        r->origins.items[first + depth] = (struct origin){ id, at };
    }
    return true;
}

static bool cast_shadow(struct rebuilding *r)
{
    const struct profile *from = r->copier->from;
    r->shadow = *from;
    r->shadow.frames = (__typeof__(from->frames)){ 0 };
    r->shadow.locations = (__typeof__(from->locations)){ 0 };
    if (!vec_resize(&r->shadow.frames, 1) || !vec_resize(&r->origins, 1))
        return false;
    vec_each(location, &from->locations)
        if (!vec_push(&r->shadow.locations, *location))
            return false;
    for (location_id id = 1; id < from->locations.count; id++)
        if (!shadow_location(r, id))
            return false;
    return true;
}

static struct origin origin_of(const struct rebuilding *r, uint32_t node)
{
    return r->origins.items[r->tree.nodes.items[node].frame];
}

static stack_id stack_ending_at(struct rebuilding *r, uint32_t node)
{
    struct placed_call *call = &r->calls.items[node];
    if (node && !call->stack)
        call->stack =
            builder_stack(r->copier->to, call->caller,
                          copy_location_as(r->copier, origin_of(r, node).location, call->frame));
    return call->stack;
}

/* An inlined call whose holder was taken away becomes a location of its own. */
static void place_call(struct rebuilding *r, uint32_t node)
{
    const struct call_node *call = &r->tree.nodes.items[node];
    struct origin origin = origin_of(r, node);
    struct placed_call holder = r->calls.items[call->parent];
    if (!call->inlined || !holder.frame || origin_of(r, call->parent).location != origin.location)
        holder = (struct placed_call){ stack_ending_at(r, call->parent) };
    r->calls.items[node] =
        (struct placed_call){ holder.caller,
                              copy_frame_into(r->copier, origin.frame, holder.frame) };
}

static bool copy_reshaped(struct copier *copier, const transform_list *transforms,
                          const struct samples *samples, u32_vec *rows, u32_vec *stacks,
                          struct error *err)
{
    SCOPED(rebuilding_free) struct rebuilding r = { copier };
    r.tree = (struct stack_tree){ &r.shadow, CALLS_BY_LINE };
    if (!cast_shadow(&r))
        return error_no_memory(err);
    if (!reshape_rows(&r.tree, samples, rows, transforms, err))
        return false;
    if (!vec_resize(&r.calls, r.tree.nodes.count))
        return error_no_memory(err);
    for (uint32_t node = 1; node < r.tree.nodes.count; node++)
        place_call(&r, node);
    vec_each(row, rows)
        stacks->items[stacks->count++] =
            stack_ending_at(&r, r.tree.node_of_stack.items[samples->stack[*row]]);
    return true;
}

bool copy_selected_stacks(struct copier *copier, const struct selection *selection,
                          const struct event *event, bool hides_interpreter, u32_vec *rows,
                          u32_vec *stacks, struct error *err)
{
    if (!selection_rows_untransformed(selection, copier->from, event, rows) ||
        !vec_reserve(stacks, rows->count))
        return error_no_memory(err);
    if (selection->transforms.count ||
        (hides_interpreter && profile_has_script_functions(copier->from)))
        return copy_reshaped(copier, &selection->transforms, &event->samples, rows, stacks, err);
    vec_each(row, rows)
        stacks->items[stacks->count++] = copy_id(copier, TABLE_STACKS, event->samples.stack[*row]);
    return true;
}
