/* A growable array of bytes. Zero-initialised means empty. If memory runs out, `failed` is set and
 * stays set, so check it once, after the last write. */
#pragma once

#include "core/base/macros.h"

struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

/* Returns space for `size` more bytes at the end, or NULL. The caller adds what it used to
 * buffer->size. */
uint8_t *buffer_room(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_add_u32(struct buffer *buffer, uint32_t value); /* little-endian */
void buffer_add_varint(struct buffer *buffer, uint64_t value);
/* Returns the contents as a C string, valid until the next write. After a failure it is "", though
 * `size` bytes of it may still be read. */
const char *buffer_text(struct buffer *buffer);
/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);
