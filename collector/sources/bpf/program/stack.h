/* Copies the used part of the user stack. */
#pragma once

#include "collector/sources/bpf/program/job.h"

enum {
    MAIN_STACK_ROOM = 64 << 20, /* the kernel maps nothing else this close to the main stack */
    OUTERMOST_BYTES = 16,       /* the first frame's stack pointer points to argc */
};

/* The x86-64 ABI makes a thread's control block point to itself. A runtime that does without the C
 * library may point the register into its heap instead. */
static __always_inline bool is_control_block(uint64_t thread_pointer)
{
#if defined(TARGET_X86_64)
    return read_user_word(thread_pointer) == thread_pointer;
#else
    return thread_pointer != 0;
#endif
}

/* Returns the distance to the end of the thread's own stack, or 0 if it seems to be on another. C
 * libraries put a thread's control block just above its stack. */
static __always_inline uint64_t depth_of_own_stack(const struct cpu_state *state,
                                                   uint64_t main_stack_end)
{
    uint64_t depth = main_stack_end + OUTERMOST_BYTES - state->header.sp;
    if (depth < MAIN_STACK_ROOM)
        return depth;
    depth = state->thread_pointer - state->header.sp;
    return depth <= MAX_DEEP_COPY && is_control_block(state->thread_pointer) ? depth : 0;
}

/* A stack that is deeper than any copy would be truncated anyway, so it gets the usual size. */
static __always_inline void choose_stack_size(struct cpu_state *state, uint64_t main_stack_end,
                                              const struct stack_hints *hints,
                                              struct copy_limits limits)
{
    uint64_t sp = state->header.sp, depth = depth_of_own_stack(state, main_stack_end);
    uint64_t size = depth && depth <= MAX_DEEP_COPY ? depth : limits.usual_bytes;
    uint64_t reach = stack_hints_reach(hints, state->pid, sp), offset = sp % STACK_REGION_BYTES;
    bool is_hinted_longer = reach > offset + limits.usual_bytes;
    if (reach && depth <= MAX_DEEP_COPY)
        size = is_hinted_longer ? reach - offset : limits.usual_bytes;
    if (depth && size > depth)
        size = depth;
    if (size > limits.max_bytes)
        size = limits.max_bytes;
    if (size > limits.usual_bytes && state->is_out_of_time) {
        size = limits.usual_bytes;
        state->header.flags |= COPY_RAN_OUT_OF_TIME;
    } else if (size > limits.usual_bytes && state->unread_bytes + size > limits.max_unread_bytes) {
        size = PAGE_BYTES;
        state->header.flags |= COPY_LACKED_ROOM;
    }
    state->is_long |= size > limits.usual_bytes;
    /* A large frame may have pages that were never touched. Where the end is not known, such a page
     * is more likely the end of the mapping. */
    state->skips_gaps = depth || is_hinted_longer;
    state->header.wanted_bytes = size;
}

static long copy_page(uint32_t index, struct job *job)
{
    (void)index;
    struct cpu_state *state = job->state;
    struct piece_header *header = &state->header;
    void *room = make_room(job, PAGE_BYTES);
    uint64_t address = state->next, left = header->sp + header->wanted_bytes - address;
    uint64_t size = PAGE_BYTES - address % PAGE_BYTES;
    if (size > left)
        size = left;
    barrier_var(size); /* The verifier needs the check that the compiler knows to be redundant. */
    if (!room || size > PAGE_BYTES)
        return LOOP_BREAK;
    state->next += size;
    if (bpf_probe_read_user(room, size, (const void *)address) == 0) {
        header->size += size;
    } else {
        if (!state->skips_gaps || (header->size && !send_piece(job)))
            return LOOP_BREAK;
        header->offset += size;
    }
    return size == left ? LOOP_BREAK : LOOP_CONTINUE;
}

/* Leaves the last piece unsent. */
static __always_inline void copy_stack(struct job *job)
{
    struct cpu_state *state = job->state;
    state->header.kind = PIECE_OF_STACK;
    state->header.offset = 0;
    state->next = state->header.sp;
    bpf_loop(MAX_DEEP_COPY / PAGE_BYTES + 1, copy_page, job, 0);
}
