/* Decides which allocations to sample, and reports them and their frees. Every function may be
 * called on any thread, in a signal handler and in a forked child, and leaves errno alone. */
#pragma once

#include "collector/sources/heap/preload/block_set.h"
#include "collector/sources/heap/protocol.h"

/* The cost that this thread may allocate before the sampler needs to look. It starts at 0. */
extern PER_THREAD uint64_t sampler_credit;
extern struct block_set sampler_blocks;

/* Call it once, while the process has one thread. With NULL, nothing is ever sampled.
 * The C library puts a thread's own variables just above its stack, and `variables_size` is how far
 * they reach below its pthread_t. */
void sampler_start(struct heap_area *area, size_t variables_size);

/* This is all that most allocations cost. After false, call note_allocation. */
static inline bool sampler_skips(size_t size)
{
    if (!LIKELY(size < sampler_credit))
        return false;
    sampler_credit -= size + 1;
    return true;
}

/* After false, the block needs no note_free. */
static inline bool sampler_may_have(const void *block)
{
    return block_set_may_have(&sampler_blocks, block);
}

/* These are named as HEAP_OWN_WORK_PREFIX says, and make no tail calls. Call those about new memory
 * after the real function, and note_free before it. */
void note_start(bool sees_malloc);
void note_allocation(const void *block, size_t size); /* NULL for one that failed */
void note_free(const void *block);
/* A release that may fail has two steps. The first returns the time for the second, or 0 if the
 * block was not sampled. */
uint64_t note_resizing(const void *block);
void note_resized(const void *block, uint64_t time, bool was_freed);
/* The same for mappings, which are all reported. The time is from before the call. */
uint64_t note_time(void);
void note_unmapping(struct heap_release release);
void note_mapping(const void *address, size_t size, struct heap_release moved);
