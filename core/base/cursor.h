/* Outside bytes are read through a cursor. Numbers are little-endian. A read past the end returns
 * zero or NULL and sets `overrun`, which stays set: check it once for each record. */
#pragma once

#include "core/base/macros.h"

#include <endian.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t size, pos;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){ .data = data, .size = size };
}

static inline size_t cursor_left(const struct cursor *c)
{
    return c->overrun ? 0 : c->size - c->pos;
}

static inline const uint8_t *cursor_bytes(struct cursor *c, uint64_t size)
{
    c->overrun |= c->size - c->pos < size; /* subtract, because pos + size can wrap */
    if (c->overrun || !c->data)
        return NULL;
    c->pos += size;
    return c->data + c->pos - size;
}

static inline void cursor_seek(struct cursor *c, uint64_t pos)
{
    c->overrun |= pos > c->size;
    if (!c->overrun)
        c->pos = pos;
}

/* Returns a cursor over the next `size` bytes, which this one steps past. */
static inline struct cursor cursor_slice(struct cursor *c, uint64_t size)
{
    const uint8_t *data = cursor_bytes(c, size);
    return (struct cursor){ .data = data, .size = data ? size : 0, .overrun = c->overrun };
}

/* Reads an unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *c, size_t width)
{
    uint64_t raw = 0;
    const uint8_t *bytes = cursor_bytes(c, width);
    if (bytes)
        memcpy(&raw, bytes, width);
    return le64toh(raw);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
    return (uint8_t)cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
    return (uint16_t)cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
    return (uint32_t)cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
    return cursor_uint(c, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *c)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && c->pos < c->size; shift += 7) {
        uint8_t byte = c->data[c->pos++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    c->overrun = true;
    return 0;
}

/* Returns a NUL-terminated string, or "" on an overrun. */
static inline const char *cursor_string(struct cursor *c)
{
    const uint8_t *end = cursor_left(c) ? memchr(c->data + c->pos, 0, cursor_left(c)) : NULL;
    c->overrun |= !end;
    if (!end)
        return "";
    const char *text = (const char *)c->data + c->pos;
    c->pos = (size_t)(end - c->data) + 1;
    return text;
}
