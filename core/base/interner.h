/* Assigns each distinct byte string a dense id, counted from 0. The stored copies never move, are
 * 8-byte aligned, and are followed by a NUL, so they can be used as C strings and as structs (which
 * must have no padding, since every byte is compared). Zero-initialised means empty. */
#pragma once

#include "core/base/map.h"
#include "core/base/vec.h"

struct interned {
    const char *bytes;
    size_t size;
};

struct interner {
    VEC(struct interned) entries;
    VEC(char *) blocks;
    char *room;
    size_t room_size;
    struct map index;
    size_t indexed; /* entries below this are in the index */
};

/* Returns the id of the bytes, and adds them if they are new. Returns MAP_ABSENT if memory runs
 * out. */
uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
/* Adds the bytes under the next id without checking for a duplicate, for loading a stored table. */
bool interner_append(struct interner *interner, const void *bytes, size_t size) MUST_CHECK;
/* Replaces the bytes of an id. Like an appended entry, it may then have a duplicate. */
bool interner_replace(struct interner *interner, uint32_t id, const void *bytes, size_t size)
    MUST_CHECK;
size_t interner_memory(const struct interner *interner); /* about how many bytes it takes */
void interner_free(struct interner *interner);
