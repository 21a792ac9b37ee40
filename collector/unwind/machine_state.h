/* What is known of a thread at one frame: some registers, and the copy of its stack. */
#pragma once

#include "collector/unwind/arch.h"

#include <string.h>

struct registers {
    uint64_t known; /* a bit for each */
    uint64_t values[MAX_REGISTERS];
};

static inline bool register_known(const struct registers *registers, uint64_t number)
{
    return number < MAX_REGISTERS && registers->known >> number & 1;
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

struct stack_copy {
    uint64_t start; /* the address of the first byte */
    const uint8_t *bytes;
    size_t size;
};

/* Reads a little-endian number of 1 to 8 bytes. Returns false if it is not in the copy. */
static inline bool stack_read(const struct stack_copy *stack, uint64_t address, size_t width,
                              uint64_t *value)
{
    uint64_t offset = address - stack->start;
    if (offset >= stack->size || stack->size - offset < width)
        return false;
    *value = 0;
    if (width == sizeof *value)
        memcpy(value, stack->bytes + offset, sizeof *value);
    else
        memcpy(value, stack->bytes + offset, width);
    return true;
}
