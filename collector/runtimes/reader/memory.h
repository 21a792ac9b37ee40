/* Reads a running process's memory for a runtime's reader. The process may change it at any moment
 * and may be hostile, so every value is untrusted.
 *
 * Reads are counted, and all fail once the allowance is spent. That bounds every walk, even one
 * through a cycle. Small reads go through a cache, which lasts until the next memory_begin. */
#pragma once

#include "collector/runtimes/process.h"

enum { MEMORY_BLOCK_SIZE = 256, MEMORY_BLOCKS = 256 };

/* Zero-initialise it. One serves all processes in turn. */
struct memory {
    const struct runtime_process *process;
    uint32_t reads_left;
    uint32_t epoch;
    struct memory_block {
        uint64_t address;
        uint32_t epoch;
        bool is_readable;
        uint8_t bytes[MEMORY_BLOCK_SIZE];
    } blocks[MEMORY_BLOCKS];
};

/* Empties the cache. Each block's worth of a read counts once against the allowance. */
void memory_begin(struct memory *memory, const struct runtime_process *process, uint32_t allowance);
/* Empties the cache but keeps the allowance, to see whether a value has changed. */
void memory_forget(struct memory *memory);

/* Returns false, and zeroes the bytes, unless all of them were read. */
bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size);

/* Reads a little-endian number of 1 to 8 bytes. Returns 0 if it cannot be read, so a chain of
 * pointers needs one check at its end. */
static inline uint64_t memory_number(struct memory *memory, uint64_t address, size_t width)
{
    uint64_t value = 0;
    memory_read(memory, address, &value, width);
    return value;
}

static inline uint64_t memory_u64(struct memory *memory, uint64_t address)
{
    return memory_number(memory, address, sizeof(uint64_t));
}

static inline uint32_t memory_u32(struct memory *memory, uint64_t address)
{
    return (uint32_t)memory_number(memory, address, sizeof(uint32_t));
}

/* Reads a text that ends with a zero byte. Returns false, with an empty text, if it does not fit.
 */
bool memory_text(struct memory *memory, uint64_t address, char *text, size_t capacity);
/* Appends to the buffer. Returns false, with the buffer as it was, unless all bytes were read. */
bool memory_append(struct memory *memory, uint64_t address, size_t size, struct buffer *out);
