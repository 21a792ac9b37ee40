#include "core/base/buffer.h"

#include "core/base/vec.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
    /* One spare byte keeps the data non-NULL and lets buffer_text end it in place. */
    buffer->failed = buffer->failed || size >= SIZE_MAX - buffer->size ||
                     !vec_reserve_raw(&buffer->data, &buffer->capacity, buffer->size + size + 1, 1);
    return buffer->failed ? NULL : buffer->data + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *room = buffer_room(buffer, size);
    if (!room || size == 0)
        return;
    memcpy(room, bytes, size);
    buffer->size += size;
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = 64; buffer_room(buffer, needed);) {
        size_t available = buffer->capacity - buffer->size;
        va_list args;
        va_start(args, format);
        int length = vsnprintf((char *)buffer->data + buffer->size, available, format, args);
        va_end(args);
        buffer->failed = length < 0;
        needed = (size_t)length;
        if (needed < available) {
            buffer->size += needed;
            return;
        }
    }
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
    value = htole32(value);
    buffer_add(buffer, &value, sizeof value);
}

void buffer_add_varint(struct buffer *buffer, uint64_t value)
{
    if (!buffer_room(buffer, 10))
        return;
    for (; value >= 0x80; value >>= 7)
        buffer->data[buffer->size++] = (uint8_t)(value | 0x80);
    buffer->data[buffer->size++] = (uint8_t)value;
}

const char *buffer_text(struct buffer *buffer)
{
    uint8_t *end = buffer_room(buffer, 0);
    if (!buffer->data)
        return "";
    *(end ? end : buffer->data) = '\0';
    return (const char *)buffer->data;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (size && buffer->size)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
