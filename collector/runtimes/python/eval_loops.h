/* Finds the frames of the evaluation loop in a native stack, and what each was running. */
#pragma once

#include "collector/runtimes/python/code_cache.h"

/* Zero-initialised means empty. */
struct eval_loops {
    u32_vec frames; /* indexes into the current native stack, innermost first */
    /* The compiler moves the loop's rare paths elsewhere, where they may have no symbol. They have
     * the same callers and the same frame size. */
    struct map callers;
    uint64_t frame_size;
};

/* Returns false if memory runs out. */
bool eval_loops_find(struct eval_loops *loops, const struct code_cache *codes,
                     const struct native_stack *stack) MUST_CHECK;
void eval_loops_free(struct eval_loops *loops);

/* Returns the address just past a native frame, or 0 if that is not known. */
static inline uint64_t native_frame_end(const struct native_stack *stack, size_t index)
{
    return stack->frames[index].sp && index + 1 < stack->count ? stack->frames[index + 1].sp : 0;
}

/* A place in a code object. */
struct code_place {
    const struct python_code *code; /* NULL if it is not known */
    int64_t offset;                 /* negative if only the code is known */
};

/* The loop keeps a pointer to its next instruction, so the sample itself shows what was running,
 * however late the rest is read. Returns nothing unless that points into exactly one of the known
 * code objects. */
struct code_place eval_loop_place(struct code_cache *codes, const struct native_stack *stack,
                                  size_t index);
/* Reads the code objects that the loop's registers lead to, for later samples without a chain. */
void eval_loop_find_code(struct code_cache *codes, const struct native_stack *stack, size_t index);
