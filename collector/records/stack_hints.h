/* How far a copy must reach on a stack whose end only unwinding reveals, such as a coroutine's in
 * the heap. The unwinding thread stores what it learns, and the BPF program, which includes this
 * header too, reads it at each sample. A wrong hint costs time or frames, and is then corrected. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_DEEP_COPY = 2 << 20,
    STACK_REGION_BYTES = 64 << 10, /* stack pointers in one such region share a hint */
    STACK_HINT_BITS = 12,
};

/* A slot has a tag in its upper half, and in its lower half the reach: the distance from the start
 * of the region to the end of the copy. It is one word so that it is never seen half written. */
struct stack_hints {
    volatile uint64_t slots[1 << STACK_HINT_BITS];
};

struct stack_hint_key {
    uint32_t slot, tag;
};

static inline struct stack_hint_key stack_hint_key(uint32_t pid, uint64_t sp)
{
    uint64_t hash = (sp / STACK_REGION_BYTES ^ (uint64_t)pid << 32) * 0x9e3779b97f4a7c15u;
    return (struct stack_hint_key){ hash >> (64 - STACK_HINT_BITS), (uint32_t)(hash >> 20) };
}

/* Returns 0 if there is no hint. */
static inline uint32_t stack_hints_reach(const struct stack_hints *hints, uint32_t pid, uint64_t sp)
{
    struct stack_hint_key key = stack_hint_key(pid, sp);
    uint64_t slot = hints->slots[key.slot];
    return slot >> 32 == key.tag ? (uint32_t)slot : 0;
}

/* Reports that unwinding left a copy of `size` bytes from `sp`. It needed the address `wanted`,
 * which is 0 if that is not known. */
void stack_hints_note_short(struct stack_hints *hints, uint32_t pid, uint64_t sp, uint64_t size,
                            uint64_t wanted);
/* Reports that unwinding needed only the first `used` bytes of such a copy. */
void stack_hints_note_end(struct stack_hints *hints, uint32_t pid, uint64_t sp, uint64_t size,
                          uint64_t used);
