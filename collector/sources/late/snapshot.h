/* Reads scattered words of a process's memory with few system calls. One walk through a thread's
 * frames touches nearly the same blocks as the last, so those are read ahead, all at once. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/vec.h"

enum { SNAPSHOT_BLOCK_SIZE = 512, SNAPSHOT_PAGE_SIZE = 4096 };

/* Zero-initialised means empty. */
struct snapshot {
    uint32_t tid;
    u64_vec ahead; /* the addresses of the blocks that were read ahead, in order */
    struct buffer bytes;
    u64_vec touched;
    uint64_t page_address; /* of the last page that was not among those; 0 if there is none */
    uint8_t page[SNAPSHOT_PAGE_SIZE];
};

/* Forgets what was read, and reads the blocks that snapshot_end listed. */
void snapshot_begin(struct snapshot *snapshot, uint32_t tid, const u64_vec *blocks);
/* Replaces the list with the blocks that have been touched. */
void snapshot_end(struct snapshot *snapshot, u64_vec *blocks);
void snapshot_free(struct snapshot *snapshot);

/* Returns false, and zeroes the bytes, unless all of them were read. */
bool snapshot_read(struct snapshot *snapshot, uint64_t address, void *bytes, size_t size);

/* Returns 0 if it cannot be read. */
static inline uint64_t snapshot_word(struct snapshot *snapshot, uint64_t address)
{
    uint64_t word;
    snapshot_read(snapshot, address, &word, sizeof word);
    return word;
}
