#include "core/base/interner.h"

#include "core/base/oom.h"

#include <string.h>

enum { FIRST_BLOCK_SIZE = 1024, BLOCK_DOUBLINGS = 7 };

static char *allocate(struct interner *interner, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size > interner->room_size) {
        size_t defaults = (size_t)FIRST_BLOCK_SIZE << MIN(interner->blocks.count, BLOCK_DOUBLINGS);
        size_t block_size = MAX(size, defaults);
        char *block = oom_check(malloc(block_size));
        if (!block || !vec_push(&interner->blocks, block)) {
            free(block);
            return NULL;
        }
        interner->room = block;
        interner->room_size = block_size;
    }
    interner->room += size;
    interner->room_size -= size;
    return interner->room - size;
}

bool interner_append(struct interner *interner, const void *bytes, size_t size)
{
    char *copy = interner->entries.count < MAP_ABSENT ? allocate(interner, size + 1) : NULL;
    if (!copy)
        return false;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return vec_push(&interner->entries, (struct interned){ copy, size });
}

bool interner_replace(struct interner *interner, uint32_t id, const void *bytes, size_t size)
{
    if (!interner_append(interner, bytes, size))
        return false;
    interner->entries.items[id] = interner->entries.items[--interner->entries.count];
    return true;
}

/* Returns the id of the bytes or MAP_ABSENT. Equal hashes take consecutive keys; *key is where it
 * ended. */
static uint32_t find(const struct interner *interner, const void *bytes, size_t size, uint64_t *key)
{
    for (*key = hash_bytes(bytes, size);; ++*key) {
        uint32_t id = map_get(&interner->index, *key);
        if (id == MAP_ABSENT)
            return id;
        const struct interned *entry = &interner->entries.items[id];
        if (entry->size == size && (size == 0 || memcmp(entry->bytes, bytes, size) == 0))
            return id;
    }
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key;
    for (; interner->indexed < interner->entries.count; interner->indexed++) {
        const struct interned *entry = &interner->entries.items[interner->indexed];
        if (find(interner, entry->bytes, entry->size, &key) == MAP_ABSENT &&
            !map_put(&interner->index, key, (uint32_t)interner->indexed))
            return MAP_ABSENT;
    }
    uint32_t id = find(interner, bytes, size, &key);
    if (id != MAP_ABSENT)
        return id;
    id = (uint32_t)interner->entries.count;
    if (!interner_append(interner, bytes, size) || !map_put(&interner->index, key, id))
        return MAP_ABSENT;
    interner->indexed++;
    return id;
}

size_t interner_memory(const struct interner *interner)
{
    size_t bytes = interner->room_size + vec_bytes(&interner->entries);
    vec_each(string, &interner->entries)
        bytes += string->size + sizeof(uint64_t);
    return bytes;
}

void interner_free(struct interner *interner)
{
    vec_each(block, &interner->blocks)
        free(*block);
    vec_free(&interner->blocks);
    vec_free(&interner->entries);
    map_free(&interner->index);
    *interner = (struct interner){ 0 };
}
