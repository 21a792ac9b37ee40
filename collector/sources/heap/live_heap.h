/* The sampled blocks and the mappings of one process that are still allocated. It adds their frees
 * and their total over time to the profile. Running out of memory is noted in the builder. */
#pragma once

#include "core/profile/builder.h"

/* A sample, or what is left of a mapping. Times are the profile's. */
struct live_block {
    uint64_t address;
    int64_t weight; /* for a mapping, also its size */
    int64_t time;
    thread_id thread;
};

typedef VEC(struct live_block) live_blocks;

struct heap_level {
    int64_t time, bytes;
};

/* Set the builder, and zero the rest. */
struct live_heap {
    struct builder *builder;
    process_id process; /* 0 until the first block */
    live_blocks blocks;
    struct map block_by_address;
    live_blocks mappings; /* sorted by address */
    int64_t mapped_bytes;
    struct heap_level level;   /* as of the last change */
    struct heap_level highest; /* since the last row of the gauge */
    int64_t unwritten_since;
    bool has_unwritten;
};

/* What was at the address before must have been freed unseen, and counts as freed now. */
void live_heap_allocate(struct live_heap *heap, struct live_block block);
void live_heap_map(struct live_heap *heap, struct live_block mapping);
/* These leave alone what was allocated after `time`. The second returns whether it found any. */
void live_heap_free(struct live_heap *heap, uint64_t address, int64_t time);
bool live_heap_unmap(struct live_heap *heap, uint64_t address, uint64_t size, int64_t time);
/* Adds the gauge's rows for the changes so far. */
void live_heap_flush(struct live_heap *heap);
/* The process has exited or called exec. What it had counts as never freed. */
void live_heap_end(struct live_heap *heap, int64_t time);
void live_heap_release(struct live_heap *heap);
