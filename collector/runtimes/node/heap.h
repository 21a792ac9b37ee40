/* Reads V8's objects. A value is either a small integer, in the upper half of its word, or an
 * object's address plus one. Any value may be passed to any function here. */
#pragma once

#include "collector/runtimes/node/layout.h"

struct v8_heap {
    struct reader_context *context;
    struct v8_layout layout;
    struct map type_by_map;
};

enum { V8_NO_TYPE = -1 };

static inline bool v8_is_object(uint64_t value)
{
    return (value & 7) == 1 && value >> 48 == 0;
}

static inline bool v8_is_integer(uint64_t value)
{
    return (uint32_t)value == 0;
}

static inline int32_t v8_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

/* Returns 0 if it cannot be read. */
static inline uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset)
{
    return v8_is_object(object) ? memory_u64(heap->context->memory, object - 1 + (uint64_t)offset)
                                : 0;
}

/* The type of the objects that have this map, and the type of a value. Both may be V8_NO_TYPE. */
int32_t v8_type_of_map(struct v8_heap *heap, uint64_t map);
int32_t v8_type(struct v8_heap *heap, uint64_t value);
bool v8_is_string(struct v8_heap *heap, uint64_t value);
/* Returns the value in the first of the object's `count` fields that has the type, or 0. */
uint64_t v8_find_field(struct v8_heap *heap, uint64_t object, int32_t count, int32_t type);

/* For every kind of array. An element is 0 if the index is out of bounds. */
uint32_t v8_array_length(const struct v8_heap *heap, uint64_t array);
uint64_t v8_array_element(const struct v8_heap *heap, uint64_t array, int64_t index);
/* Appends the contents of a byte array. Returns false if the value is not one. */
bool v8_read_bytes(struct v8_heap *heap, uint64_t array, struct buffer *out);

/* Receives a string in order, in pieces whose characters have 1 or 2 bytes. */
typedef void v8_text_sink(void *context, const uint8_t *bytes, size_t count, size_t width);

/* Returns false if the value is not a string, or if part of it could not be read. */
bool v8_scan_string(struct v8_heap *heap, uint64_t string, v8_text_sink *sink, void *context);
/* Appends the start of a string as UTF-8, with as many characters as a name or a path needs. */
bool v8_read_name(struct v8_heap *heap, uint64_t string, struct buffer *out);
uint32_t v8_string_length(const struct v8_heap *heap, uint64_t string);
