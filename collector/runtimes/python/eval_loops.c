#include "collector/runtimes/python/eval_loops.h"

#include "core/base/text.h"

enum { MAX_CALLERS = 256, MAX_FRAME_SIZE = 4096 };

static bool has_loop_name(const struct profile *profile, location_id location)
{
    const struct function *function =
        &profile->functions.items[profile_physical_function(profile, location)];
    return starts_with(profile_string(profile, function->name), "_PyEval_EvalFrameDefault");
}

bool eval_loops_find(struct eval_loops *loops, const struct code_cache *codes,
                     const struct native_stack *stack)
{
    const struct python_layout *layout = &codes->heap->layout;
    loops->frames.count = 0;
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct native_frame *frame = &stack->frames[i];
        uint64_t end = native_frame_end(stack, i), pc = frame->pc - !frame->is_interrupted;
        bool is_loop = pc >= layout->eval_start && pc < layout->eval_end;
        if (is_loop && end && !frame->is_interrupted && loops->callers.count < MAX_CALLERS) {
            loops->frame_size = end - frame->sp;
            if (!map_put(&loops->callers, frame[1].pc, 0))
                return false;
        }
        is_loop = is_loop || has_loop_name(codes->context->builder->profile, stack->locations[i]) ||
                  (end && end - frame->sp == loops->frame_size &&
                   map_get(&loops->callers, frame[1].pc) != MAP_ABSENT);
        if (is_loop && !vec_push(&loops->frames, i))
            return false;
    }
    return true;
}

void eval_loops_free(struct eval_loops *loops)
{
    vec_free(&loops->frames);
    map_free(&loops->callers);
}

struct evidence {
    struct code_place place;
    bool is_contradictory;
};

/* The loop also keeps a pointer to the first instruction, which says nothing about the line. Others
 * may be left over from earlier instructions, so the line is known only if they are close. */
static void weigh(struct evidence *evidence, struct code_cache *codes, uint64_t word)
{
    const struct python_code *code = word % 2 ? NULL : code_cache_containing(codes, word);
    if (!code)
        return;
    struct code_place *place = &evidence->place;
    evidence->is_contradictory |= place->code && place->code != code;
    int64_t offset = (int64_t)(word - code->bytecode) - (int64_t)sizeof(uint16_t);
    if (!place->code || offset > place->offset)
        *place = (struct code_place){ code, offset };
}

/* The top of the frame on x86-64, and its bottom on AArch64, has the caller's registers. */
static void weigh_slots(struct evidence *evidence, struct code_cache *codes,
                        const struct native_stack *stack, size_t index)
{
    const struct arch *arch = codes->context->arch;
    uint64_t start = stack->frames[index].sp, end = native_frame_end(stack, index);
    if (arch_has_link_register(arch) || !end || end - start > MAX_FRAME_SIZE)
        return;
    uint64_t saved = (uint64_t)(__builtin_popcountll(arch->preserved) + 1) * sizeof(uint64_t), word;
    for (uint64_t slot = start; slot + saved < end; slot += sizeof word)
        if (stack_read(&stack->copy, slot, sizeof word, &word))
            weigh(evidence, codes, word);
}

struct code_place eval_loop_place(struct code_cache *codes, const struct native_stack *stack,
                                  size_t index)
{
    struct evidence evidence = { 0 };
    for (size_t i = 0; i < MAX_PRESERVED_REGISTERS; i++)
        weigh(&evidence, codes, stack->frames[index].preserved[i]);
    if (!evidence.place.code) {
        weigh_slots(&evidence, codes, stack, index);
        evidence.place.offset = -1; /* a slot may be left over from another line */
    }
    return evidence.is_contradictory ? (struct code_place){ 0 } : evidence.place;
}
