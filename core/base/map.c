#include "core/base/map.h"

#include "core/base/oom.h"

#include <endian.h>
#include <string.h>

static bool grow(struct map *map)
{
    struct map grown = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16 };
    grown.slots = oom_check(calloc(grown.capacity, sizeof *grown.slots));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value_plus_one)
            *map_probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool map_put(struct map *map, uint64_t key, uint32_t value)
{
    if (map->count * 4 >= map->capacity * 3 && !grow(map))
        return false;
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct map_slot){ key, value + 1 };
    return true;
}

void map_remove(struct map *map, uint64_t key)
{
    if (map_get(map, key) == MAP_ABSENT)
        return;
    size_t mask = map->capacity - 1, index = (size_t)(map_probe(map, key) - map->slots);
    map->slots[index].value_plus_one = 0;
    map->count--;
    /* Keys that probed past the new gap would be lost behind it, so place them again. */
    for (index = (index + 1) & mask; map->slots[index].value_plus_one; index = (index + 1) & mask) {
        struct map_slot moved = map->slots[index];
        map->slots[index].value_plus_one = 0;
        *map_probe(map, moved.key) = moved;
    }
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){ 0 };
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, MIN(size - done, sizeof word));
        hash = hash_mix(hash ^ le64toh(word), done);
    }
    return hash;
}
