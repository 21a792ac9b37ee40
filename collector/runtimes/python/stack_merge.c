#include "collector/runtimes/python/stack_merge.h"

#include "collector/runtimes/python/outer_frames.h"
#include "collector/runtimes/reader/script_frames.h"

#define NO_LOOP UINT32_MAX

struct merge {
    struct stack_merger *merger;
    struct reader_context *context;
    const struct native_stack *stack;
    const struct frame_chain *chain;
    unsigned minor;
    u32_vec *out;
};

/* Splitting the chain into runs */

static void end_run(struct merge *merge, uint64_t anchor)
{
    struct stack_merger *merger = merge->merger;
    struct frame_run run = { .first = merger->runs.count ? vec_last(&merger->runs).end : 0,
                             .end = (uint32_t)merger->frames.count,
                             .loop = NO_LOOP,
                             .anchor = anchor };
    if (run.first < run.end)
        merge->context->builder->failed |= !vec_push(&merger->runs, run);
}

static void add_frame(struct merge *merge, const struct chain_frame *frame)
{
    struct code_cache *codes = &merge->merger->codes;
    const struct python_code *code = code_cache_find(codes, frame);
    if (code && code->is_hidden)
        return;
    struct code_place place = { code, code ? code_offset_of_frame(codes, code, frame) : -1 };
    merge->context->builder->failed |= !vec_push(&merge->merger->frames, place);
}

/* Returns false if the frames end in the middle of a run. A generator is unlinked from its caller
 * for a few instructions. */
static bool add_runs(struct merge *merge, const struct chain_frame *frames, size_t count)
{
    enum { FIRST_OWNER_OF_ENTRY_FRAMES = 3 };
    for (size_t i = 0; i < count; i++) {
        const struct chain_frame *frame = &frames[i];
        uint8_t kind = (uint8_t)frame->kind;
        if (merge->minor >= PYTHON_ENTRY_FRAMES && kind >= FIRST_OWNER_OF_ENTRY_FRAMES) {
            end_run(merge, frame->address);
            continue;
        }
        add_frame(merge, frame);
        /* The holder of the innermost frame is a variable of the innermost loop. */
        if (merge->minor < PYTHON_INLINED_CALLS || (merge->minor == PYTHON_INLINED_CALLS && kind))
            end_run(merge, merge->merger->runs.count ? 0 : merge->chain->holder);
    }
    size_t runs = merge->merger->runs.count;
    end_run(merge, 0);
    return merge->merger->runs.count == runs;
}

static bool has_named_frame(const struct stack_merger *merger)
{
    vec_each(frame, &merger->frames)
        if (frame->code)
            return true;
    return false;
}

/* Finding each run's loop */

static uint32_t frame_containing(const struct native_stack *stack, uint32_t first, uint64_t address)
{
    for (uint32_t i = first; i < stack->count; i++)
        if (stack->frames[i].sp <= address && address < native_frame_end(stack, i))
            return i;
    return NO_LOOP;
}

static void pair_by_anchors(struct merge *merge)
{
    uint32_t first = 0;
    vec_each(run, &merge->merger->runs) {
        run->loop = frame_containing(merge->stack, first, run->anchor);
        first = run->loop == NO_LOOP ? first : run->loop + 1;
    }
}

/* Pairs the innermost run with the loop at this index, which may be negative, and so on outward. */
static void pair_in_order(struct merge *merge, ptrdiff_t index)
{
    const u32_vec *loops = &merge->merger->loops.frames;
    vec_each(run, &merge->merger->runs) {
        run->loop = index >= 0 && (size_t)index < loops->count ? loops->items[index] : NO_LOOP;
        index++;
    }
}

static ptrdiff_t spare_loops(const struct merge *merge)
{
    return (ptrdiff_t)merge->merger->loops.frames.count - (ptrdiff_t)merge->merger->runs.count;
}

/* For a chain of the same moment. The innermost loop has no run while it starts and ends. */
static void pair_from_leaf(struct merge *merge)
{
    if (merge->minor >= PYTHON_ENTRY_FRAMES) {
        pair_by_anchors(merge);
        return;
    }
    const struct stack_merger *merger = merge->merger;
    uint64_t holder = merger->runs.items[0].anchor;
    ptrdiff_t first = 0;
    vec_each(loop, &merger->loops.frames) {
        uint64_t end = native_frame_end(merge->stack, *loop);
        first += end && end <= holder;
    }
    /* A loop is missing if its innermost frame is in a part of it that was not recognised. */
    if (merge->stack->is_whole && !merge->chain->is_cut &&
        (spare_loops(merge) < 0 || (!holder && spare_loops(merge) == 1)))
        first = spare_loops(merge);
    pair_in_order(merge, first);
}

/* Two calls of a loop may run the same function, and differ only in their place on the stack. */
static bool ran_elsewhere(const struct merge *merge, const struct frame_run *run, uint32_t loop)
{
    return run->anchor && frame_containing(merge->stack, 0, run->anchor) != loop;
}

/* For a chain of another moment, of which only the outer part may still be the same. */
static void pair_from_root(struct merge *merge)
{
    if (merge->minor >= PYTHON_ENTRY_FRAMES)
        pair_by_anchors(merge);
    else if (merge->stack->is_whole && !merge->chain->is_cut)
        pair_in_order(merge, spare_loops(merge));
    else
        pair_in_order(merge, (ptrdiff_t)merge->merger->loops.frames.count);
    struct frame_run *innermost = merge->merger->runs.items;
    if (ran_elsewhere(merge, innermost, innermost->loop))
        innermost->loop = NO_LOOP;
}

/* Checking a late chain against the sample */

static struct code_place place_of_loop(struct merge *merge, uint32_t loop)
{
    return eval_loop_place(&merge->merger->codes, merge->stack, loop);
}

static struct code_place *leaf_of(struct merge *merge, const struct frame_run *run)
{
    return &merge->merger->frames.items[run->first];
}

/* Whether the sample shows that the run's loop was in the run's innermost function. If so, that
 * gets the sample's line. A loop that was interrupted may be between two instructions, so its line
 * replaces only one at which the thread has since blocked. */
static bool confirm_run(struct merge *merge, const struct frame_run *run)
{
    if (run->loop == NO_LOOP)
        return false;
    struct code_place sampled = place_of_loop(merge, run->loop), *leaf = leaf_of(merge, run);
    if (!sampled.code || sampled.code != leaf->code)
        return false;
    bool has_line = sampled.offset >= 0 && !merge->stack->frames[run->loop].is_interrupted;
    if (has_line || merge->chain->origin == CHAIN_STALE)
        leaf->offset = sampled.offset;
    return true;
}

/* Returns the index of the innermost run that is confirmed together with all those outside it. */
static size_t first_confirmed_run(struct merge *merge)
{
    size_t first = merge->merger->runs.count;
    /* Outer runs have no loops where the native stack was cut. */
    while (first > 0 && !merge->stack->is_whole &&
           merge->merger->runs.items[first - 1].loop == NO_LOOP)
        first--;
    size_t outermost = first;
    while (first > 0 && confirm_run(merge, &merge->merger->runs.items[first - 1]))
        first--;
    return first == outermost ? merge->merger->runs.count : first;
}

/* A native function that uses no stack leaves no trace there, so the registers must not disagree.
 */
static bool has_not_moved(struct merge *merge)
{
    uint32_t loop = merge->merger->loops.frames.items[0];
    uint64_t end = native_frame_end(merge->stack, loop);
    if (merge->chain->origin != CHAIN_UNMOVED || !end ||
        end - merge->stack->copy.start > CHAIN_COMPARED_BYTES ||
        ran_elsewhere(merge, merge->merger->runs.items, loop))
        return false;
    struct code_place sampled = place_of_loop(merge, loop);
    return !sampled.code || sampled.code == merge->merger->frames.items[0].code;
}

/* Whether the late chain has the sample's innermost function, in the same loops. */
static bool fits_whole_stack(struct merge *merge)
{
    const struct stack_merger *merger = merge->merger;
    pair_from_leaf(merge);
    if (merger->runs.items[0].loop != merger->loops.frames.items[0] ||
        ran_elsewhere(merge, merger->runs.items, merger->loops.frames.items[0]) ||
        !confirm_run(merge, &merger->runs.items[0]))
        return false;
    for (size_t i = 1; i < merger->runs.count; i++) {
        const struct frame_run *run = &merger->runs.items[i];
        if (run->loop == NO_LOOP && merge->stack->is_whole)
            return false;
        if (run->loop == NO_LOOP)
            continue;
        struct code_place sampled = place_of_loop(merge, run->loop);
        if (sampled.code && sampled.code != leaf_of(merge, run)->code)
            return false;
    }
    return merge->minor >= PYTHON_ENTRY_FRAMES || !merge->stack->is_whole || merge->chain->is_cut ||
           spare_loops(merge) == 0;
}

/* They are read late, so they are kept only if the sample confirms every run. */
static void add_outer_interpreters(struct merge *merge)
{
    struct stack_merger *merger = merge->merger;
    SCOPED(vec_release) chain_frames frames = { 0 };
    outer_frames_read(merger->codes.heap, merge->chain->thread, &frames);
    size_t own_runs = merger->runs.count;
    add_runs(merge, frames.items, frames.count);
    pair_from_leaf(merge);
    for (size_t i = own_runs; i < merger->runs.count; i++)
        if (!confirm_run(merge, &merger->runs.items[i]))
            merger->runs.count = own_runs;
}

/* Writing the result */

static void emit(struct merge *merge, location_id location)
{
    merge->context->builder->failed |= !vec_push(merge->out, location);
}

static void emit_place(struct merge *merge, struct code_place place)
{
    emit(merge, code_location(&merge->merger->codes, place.code, place.offset));
}

static void emit_run(struct merge *merge, const struct frame_run *run)
{
    for (uint32_t i = run->first; i < run->end; i++)
        emit_place(merge, merge->merger->frames.items[i]);
}

static const struct module *module_of_frame(const struct merge *merge, size_t index)
{
    const struct profile *profile = merge->context->builder->profile;
    return &profile->modules.items[profile->locations.items[merge->stack->locations[index]].module];
}

/* With -X perf, generated code that is named after each function calls its loop. Such a frame is
 * also innermost for a few instructions. */
static bool is_trampoline(const struct merge *merge, size_t index)
{
    if (module_of_frame(merge, index)->kind != MODULE_JIT)
        return false;
    const struct profile *profile = merge->context->builder->profile;
    function_id function = profile_physical_function(profile, merge->stack->locations[index]);
    if (index == 0)
        return !(profile->functions.items[function].flags & FUNCTION_UNNAMED) &&
               strchr(profile_string(profile, profile->functions.items[function].linkage_name),
                      ':');
    vec_each(loop, &merge->merger->loops.frames)
        if (*loop + 1 == index)
            return true;
    return false;
}

static void emit_native(struct merge *merge, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (!is_trampoline(merge, i))
            emit(merge, merge->stack->locations[i]);
}

/* Emits the native frames from `next` outward, and among them the runs from `first_run` outward. */
static void emit_merged(struct merge *merge, size_t next, size_t first_run)
{
    const struct stack_merger *merger = merge->merger;
    const struct native_stack *stack = merge->stack;
    size_t last_paired = merger->runs.count;
    while (last_paired > first_run && merger->runs.items[last_paired - 1].loop == NO_LOOP)
        last_paired--;
    for (size_t i = first_run; i < last_paired; i++) {
        const struct frame_run *run = &merger->runs.items[i];
        size_t loop = run->loop == NO_LOOP ? next : MAX(next, run->loop);
        emit_native(merge, next, loop);
        emit_run(merge, run);
        next = loop;
    }
    /* Loops that are left over run the frames of another interpreter, or those beyond a cut. */
    size_t outermost = merger->loops.frames.count ? vec_last(&merger->loops.frames) : 0;
    if (last_paired == merger->runs.count && outermost > next) {
        emit_native(merge, next, outermost);
        emit(merge, marker_location(merge->context, UNREAD_SCRIPT_NAME));
        next = outermost;
    }
    /* The remaining runs belong above the point where the native stack was cut. */
    size_t cut = stack->is_whole ? next : stack->count;
    emit_native(merge, next, cut);
    for (size_t i = last_paired; i < merger->runs.count; i++)
        emit_run(merge, &merger->runs.items[i]);
    emit_native(merge, cut, stack->count);
}

static bool has_native_callee(const struct merge *merge)
{
    const struct profile *profile = merge->context->builder->profile;
    const struct runtime_info *python = merge->context->process->runtime->info;
    for (size_t i = 0; i < merge->merger->loops.frames.items[0]; i++)
        if (!runtime_has_module(python, profile_string(profile, module_of_frame(merge, i)->name)))
            return true;
    return merge->context->sample->in_kernel;
}

/* The chain says where the thread was a moment later, and the sample's inner frames are dropped. */
static void emit_later_moment(struct merge *merge, size_t confirmed)
{
    const struct stack_merger *merger = merge->merger;
    if (has_native_callee(merge))
        emit(merge, marker_location(merge->context, UNMATCHED_CALLEE_NAME));
    for (size_t i = 0; i < confirmed; i++)
        emit_run(merge, &merger->runs.items[i]);
    if (confirmed < merger->runs.count)
        emit_merged(merge, merger->runs.items[confirmed].loop, confirmed);
    else if (merge->stack->is_whole)
        emit_native(merge, vec_last(&merger->loops.frames), merge->stack->count);
}

/* Only the sample counts for the loops inside the confirmed runs. It shows the innermost function
 * of each at best, and from 3.11 on, not the callers that the same loop runs. */
static void emit_sampled_moment(struct merge *merge, size_t confirmed)
{
    const struct stack_merger *merger = merge->merger;
    bool has_outer = confirmed < merger->runs.count;
    size_t end = has_outer ? merger->runs.items[confirmed].loop : merge->stack->count, next = 0;
    bool ends_in_marker = false;
    vec_each(loop, &merger->loops.frames) {
        if (*loop >= end)
            break;
        emit_native(merge, next, *loop);
        next = *loop;
        struct code_place place = place_of_loop(merge, *loop);
        bool is_innermost = loop == merger->loops.frames.items;
        if (!place.code && (is_innermost || merge->minor < PYTHON_INLINED_CALLS))
            eval_loop_find_code(&merge->merger->codes, merge->stack, *loop);
        if (place.code && !place.code->is_hidden) {
            emit_place(merge, place);
            ends_in_marker = false;
        }
        if (!ends_in_marker && (!place.code || merge->minor >= PYTHON_INLINED_CALLS)) {
            emit(merge, marker_location(merge->context, UNREAD_SCRIPT_NAME));
            ends_in_marker = true;
        }
    }
    if (has_outer) {
        emit_merged(merge, next, confirmed);
        return;
    }
    emit_native(merge, next, merge->stack->count);
    if (merger->loops.frames.count && !ends_in_marker && !merge->stack->is_whole)
        emit(merge, marker_location(merge->context, UNREAD_SCRIPT_NAME));
}

static void merge_late_chain(struct merge *merge)
{
    if (has_not_moved(merge) || fits_whole_stack(merge)) {
        pair_from_leaf(merge);
        emit_merged(merge, 0, 0);
        return;
    }
    pair_from_root(merge);
    size_t confirmed = first_confirmed_run(merge);
    if (merge->chain->origin == CHAIN_STALE)
        emit_sampled_moment(merge, confirmed);
    else
        emit_later_moment(merge, confirmed);
}

bool stack_merge(struct stack_merger *merger, const struct native_stack *stack,
                 const struct frame_chain *chain, u32_vec *locations)
{
    struct merge merge = { .merger = merger,
                           .context = merger->codes.context,
                           .stack = stack,
                           .chain = chain,
                           .minor = merger->codes.heap->layout.minor,
                           .out = locations };
    code_cache_trim(&merger->codes);
    merge.context->builder->failed |= !eval_loops_find(&merger->loops, &merger->codes, stack);
    merger->frames.count = merger->runs.count = 0;
    if (!add_runs(&merge, chain->frames, chain->count) && !chain->is_cut)
        merger->runs.count = 0;
    bool is_exact = chain->origin == CHAIN_AT_SAMPLE;
    if (merger->runs.count == 0 || !has_named_frame(merger)) {
        merger->runs.count = 0;
        emit_sampled_moment(&merge, 0);
        return true;
    }
    if (is_exact && !chain->is_cut && spare_loops(&merge) > 0)
        add_outer_interpreters(&merge);
    if (is_exact || (chain->origin == CHAIN_UNMOVED && !merger->loops.frames.count)) {
        pair_from_leaf(&merge);
        emit_merged(&merge, 0, 0);
    } else if (merger->loops.frames.count) {
        merge_late_chain(&merge);
    } else if (stack->is_whole || chain->origin == CHAIN_STALE) {
        emit_native(&merge, 0, stack->count);
    } else {
        emit(&merge, marker_location(merge.context, UNMATCHED_CALLEE_NAME));
        vec_each(run, &merger->runs)
            emit_run(&merge, run);
    }
    return !chain->is_cut;
}

void stack_merger_free(struct stack_merger *merger)
{
    code_cache_free(&merger->codes);
    eval_loops_free(&merger->loops);
    vec_free(&merger->frames);
    vec_free(&merger->runs);
}
