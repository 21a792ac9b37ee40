/* A hash map from 64-bit keys to 32-bit values, which are usually row numbers in a vector.
 * Zero-initialised means empty. */
#pragma once

#include "core/base/macros.h"

#define MAP_ABSENT UINT32_MAX

struct map_slot {
    uint64_t key;
    uint32_t value_plus_one; /* 0 marks a free slot */
} __attribute__((packed, aligned(4)));

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

static inline uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t hash_mix(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15u) * (b ^ 0xd6e8feb86659fd93u);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Returns the slot that holds the key, or the free one where it belongs. The map must have slots.
 */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, index = hash_mix(key, 0) & mask;
    while (map->slots[index].value_plus_one && map->slots[index].key != key)
        index = (index + 1) & mask;
    return &map->slots[index];
}

/* Returns the key's value, or MAP_ABSENT. */
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? map_probe(map, key)->value_plus_one - 1 : MAP_ABSENT;
}

PREFETCHER void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[hash_mix(key, 0) & (map->capacity - 1)]);
}

/* Adds or replaces. The value must not be MAP_ABSENT. Returns false if memory runs out. */
bool map_put(struct map *map, uint64_t key, uint32_t value) MUST_CHECK;
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* The same on every run and machine, so it may name things in URLs. Not cryptographic. */
uint64_t hash_bytes(const void *bytes, size_t size);
