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

/* The loop may also keep a pointer to the first instruction, which says nothing about the line. */
static void weigh(struct evidence *evidence, const struct python_code *code, uint64_t word)
{
    if (!code || word - code->bytecode > code->size)
        return;
    struct code_place *place = &evidence->place;
    evidence->is_contradictory |= place->code && place->code != code;
    int64_t offset = (int64_t)(word - code->bytecode) - (int64_t)sizeof(uint16_t);
    if (!place->code || offset > place->offset)
        *place = (struct code_place){ code, offset };
}

/* Before 3.11, functions that differ only in their names share their instructions. The loop has its
 * frame in a register too, and a code object reuses its own frame. */
static void weigh_with_frames(struct evidence *evidence, struct code_cache *codes,
                              const uint64_t *registers)
{
    for (size_t i = 0; i < MAX_PRESERVED_REGISTERS; i++) {
        const struct python_code *code = code_cache_last_in_frame(codes, registers[i]);
        for (size_t j = 0; code && j < MAX_PRESERVED_REGISTERS; j++)
            weigh(evidence, code, registers[j]);
    }
}

/* On x86-64, 3.11 may have no register to spare. Most slots may be left over from another function,
 * but one always points to the first instruction. The topmost have the caller's registers. */
static void weigh_slots(struct evidence *evidence, struct code_cache *codes,
                        const struct native_stack *stack, size_t index)
{
    enum { SAVED_BYTES = 7 * sizeof(uint64_t) };
    uint64_t start = stack->frames[index].sp, end = native_frame_end(stack, index), word;
    if (codes->context->arch != &arch_x86_64 || !end || end - start > MAX_FRAME_SIZE)
        return;
    for (uint64_t slot = start; slot + SAVED_BYTES < end; slot += sizeof word) {
        if (!stack_read(&stack->copy, slot, sizeof word, &word))
            return;
        const struct python_code *code = code_cache_containing(codes, word);
        if (code && word == code->bytecode)
            weigh(evidence, code, word);
    }
}

struct code_place eval_loop_place(struct code_cache *codes, const struct native_stack *stack,
                                  size_t index)
{
    const uint64_t *registers = stack->frames[index].preserved;
    unsigned minor = codes->heap->layout.minor;
    struct evidence evidence = { 0 };
    if (minor < PYTHON_INLINED_CALLS) {
        weigh_with_frames(&evidence, codes, registers);
    } else {
        for (size_t i = 0; i < MAX_PRESERVED_REGISTERS; i++)
            weigh(&evidence, code_cache_containing(codes, registers[i]), registers[i]);
    }
    if (minor == PYTHON_INLINED_CALLS && !evidence.place.code)
        weigh_slots(&evidence, codes, stack, index);
    return evidence.is_contradictory ? (struct code_place){ 0 } : evidence.place;
}

/* From 3.11 on, instructions follow the header of their code object. Returns that, or 0. */
static uint64_t code_before(const struct python_heap *heap, uint64_t instruction)
{
    enum { ALIGNMENT = 8, MAX_DISTANCE = 2048 };
    uint64_t last = (instruction - heap->layout.code_bytecode) / ALIGNMENT * ALIGNMENT, type;
    for (uint64_t code = last; last - code < MAX_DISTANCE; code -= ALIGNMENT) {
        if (!memory_read(heap->memory, code + OBJECT_TYPE, &type, sizeof type))
            return 0;
        if (type == heap->layout.code_type) {
            uint64_t size = memory_u64(heap->memory, code + OBJECT_SIZE) * sizeof(uint16_t);
            return instruction - code - heap->layout.code_bytecode <= size ? code : 0;
        }
    }
    return 0;
}

void eval_loop_find_code(struct code_cache *codes, const struct native_stack *stack, size_t index)
{
    const struct python_heap *heap = codes->heap;
    const struct chain_layout *layout = &heap->layout.chain;
    for (size_t i = 0; i < MAX_PRESERVED_REGISTERS; i++) {
        uint64_t word = stack->frames[index].preserved[i];
        struct chain_frame frame = { 0 };
        if (heap->layout.minor >= PYTHON_INLINED_CALLS) {
            frame.code = code_before(heap, word);
        } else {
            frame.address = word;
            frame.code = memory_u64(heap->memory, word + layout->frame_code);
            frame.kind = memory_u64(heap->memory, word + layout->frame_kind);
        }
        frame.stamp = memory_u64(heap->memory, frame.code + layout->code_stamp);
        if (object_is_live(heap, frame.code, heap->layout.code_type))
            code_cache_learn(codes, &frame);
    }
}
