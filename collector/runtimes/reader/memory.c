#include "collector/runtimes/reader/memory.h"

#include <string.h>

/* Nothing is mapped below this, so null pointers with an offset cost no system call. */
enum { LOWEST_ADDRESS = 4096 };

void memory_begin(struct memory *memory, const struct runtime_process *process, uint32_t allowance)
{
    memory->process = process;
    memory->reads_left = allowance;
    memory_forget(memory);
}

void memory_forget(struct memory *memory)
{
    memory->epoch++;
}

static bool spend(struct memory *memory, size_t size)
{
    size_t cost = size / MEMORY_BLOCK_SIZE + 1;
    bool is_allowed = cost <= memory->reads_left;
    memory->reads_left = is_allowed ? memory->reads_left - (uint32_t)cost : 0;
    return is_allowed;
}

/* A block never crosses a page, so it is readable as a whole or not at all. */
static const struct memory_block *block_at(struct memory *memory, uint64_t address)
{
    struct memory_block *block = &memory->blocks[hash_mix(address, 0) % MEMORY_BLOCKS];
    if (block->address != address || block->epoch != memory->epoch) {
        block->address = address;
        block->epoch = memory->epoch;
        block->is_readable = runtime_process_read(memory->process, address, block->bytes,
                                                  MEMORY_BLOCK_SIZE) == MEMORY_BLOCK_SIZE;
    }
    return block;
}

static bool read_cached(struct memory *memory, uint64_t address, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % MEMORY_BLOCK_SIZE;
        size_t part = MIN(size - done, MEMORY_BLOCK_SIZE - offset);
        const struct memory_block *block = block_at(memory, address + done - offset);
        if (!block->is_readable)
            return false;
        memcpy(bytes + done, block->bytes + offset, part);
        done += part;
    }
    return true;
}

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size)
{
    if (size == 0)
        return true;
    bool was_read = spend(memory, size) && address >= LOWEST_ADDRESS && address + size > address;
    if (was_read && size > MEMORY_BLOCK_SIZE)
        was_read = runtime_process_read(memory->process, address, bytes, size) == size;
    else if (was_read)
        was_read = read_cached(memory, address, bytes, size);
    if (!was_read)
        memset(bytes, 0, size);
    return was_read;
}

bool memory_text(struct memory *memory, uint64_t address, char *text, size_t capacity)
{
    for (size_t done = 0; done < capacity;) {
        size_t part =
            MIN(capacity - done, MEMORY_BLOCK_SIZE - (address + done) % MEMORY_BLOCK_SIZE);
        if (!memory_read(memory, address + done, text + done, part))
            break;
        if (memchr(text + done, '\0', part))
            return true;
        done += part;
    }
    text[0] = '\0';
    return false;
}

bool memory_append(struct memory *memory, uint64_t address, size_t size, struct buffer *out)
{
    if (size == 0)
        return true;
    uint8_t *room = size / MEMORY_BLOCK_SIZE < memory->reads_left ? buffer_room(out, size) : NULL;
    if (!room || !memory_read(memory, address, room, size))
        return false;
    out->size += size;
    return true;
}
