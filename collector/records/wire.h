/* A cursor for data from perf and the kernel, which is in the byte order of their machine. */
#pragma once

#include "core/base/cursor.h"

struct wire {
    struct cursor in;
    bool big_endian;
};

static inline struct wire wire_over(const void *data, size_t size, bool big_endian)
{
    return (struct wire){ cursor_over(data, size), big_endian };
}

static inline struct wire wire_slice(struct wire *wire, uint64_t size)
{
    return (struct wire){ cursor_slice(&wire->in, size), wire->big_endian };
}

static inline uint16_t wire_u16(struct wire *wire)
{
    uint16_t value = cursor_u16(&wire->in);
    return wire->big_endian ? __builtin_bswap16(value) : value;
}

static inline uint32_t wire_u32(struct wire *wire)
{
    uint32_t value = cursor_u32(&wire->in);
    return wire->big_endian ? __builtin_bswap32(value) : value;
}

static inline uint64_t wire_u64(struct wire *wire)
{
    uint64_t value = cursor_u64(&wire->in);
    return wire->big_endian ? __builtin_bswap64(value) : value;
}
