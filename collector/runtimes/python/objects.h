/* Reads the few kinds of Python object that hold names. Each function checks the object's type, and
 * fails if the address is 0 or holds something else. */
#pragma once

#include "collector/runtimes/python/layout.h"

/* The objects of one process. */
struct python_heap {
    struct python_layout layout;
    struct memory *memory;
};

static inline uint64_t object_type(const struct python_heap *heap, uint64_t object)
{
    return memory_u64(heap->memory, object + OBJECT_TYPE);
}

/* Whether the object has this type and has not been freed. */
bool object_is_live(const struct python_heap *heap, uint64_t object, uint64_t type);

/* Replaces the buffer's contents with a string, in UTF-8. */
bool object_read_string(const struct python_heap *heap, uint64_t string, struct buffer *text);
bool object_is_string(const struct python_heap *heap, uint64_t string, const char *ascii);
/* Reads an int that is not negative and fits. */
bool object_read_number(const struct python_heap *heap, uint64_t number, uint64_t *value);

struct dict_item {
    uint64_t key, value;
};

typedef VEC(struct dict_item) dict_items;

/* Replaces the list with the dict's items. It is empty on failure. */
void dict_read(const struct python_heap *heap, uint64_t dict, dict_items *items);
/* Each returns the value, or 0. An attribute must be the instance's own, and not in a slot. */
uint64_t dict_find(const struct python_heap *heap, uint64_t dict, const char *key);
uint64_t object_attribute(const struct python_heap *heap, uint64_t object, const char *name);
