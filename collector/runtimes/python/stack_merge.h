/* Merges a chain of Python frames with the sample's native stack.
 *
 * The chain falls into runs, one for each call of the evaluation loop. Each run goes just under the
 * native frame of its loop. A chain that was read late may be of another moment than the stack. It
 * is still a fair sample of where the thread runs, so it is kept, but with only those native frames
 * that are shown to belong to it. */
#pragma once

#include "collector/runtimes/python/eval_loops.h"

struct frame_run {
    uint32_t first, end; /* among the frames */
    uint32_t loop;       /* the index of its native frame, or NO_LOOP */
    uint64_t anchor;     /* an address within that frame, or 0 */
};

/* Zero-initialise it, and then set up `codes`. */
struct stack_merger {
    struct code_cache codes;
    struct eval_loops loops;
    /* Of the current sample, innermost first. */
    VEC(struct code_place) frames;
    VEC(struct frame_run) runs;
};

/* The contract is that of a reader's name_frames. */
bool stack_merge(struct stack_merger *merger, const struct native_stack *stack,
                 const struct frame_chain *chain, u32_vec *locations);
void stack_merger_free(struct stack_merger *merger);
