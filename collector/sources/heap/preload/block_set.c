#include "collector/sources/heap/preload/block_set.h"

#include "core/base/map.h"

enum { BUCKET_SLOTS = 8, FIRST_BUCKETS = 1024 };

static size_t bucket_count(unsigned level)
{
    return (size_t)FIRST_BUCKETS << 2 * level;
}

static _Atomic uintptr_t *bucket_of(_Atomic uintptr_t *table, unsigned level, const void *block)
{
    return table + (hash_mix((uintptr_t)block, level) & (bucket_count(level) - 1)) * BUCKET_SLOTS;
}

static _Atomic uintptr_t *need_level(struct block_set *set, unsigned level)
{
    _Atomic uintptr_t *table = set->levels[level];
    size_t size = bucket_count(level) * BUCKET_SLOTS * sizeof *table;
    _Atomic uintptr_t *fresh = table ? NULL : map_zeros(size);
    if (!fresh)
        return table;
    if (atomic_compare_exchange_strong(&set->levels[level], &table, fresh))
        return fresh;
    syscall(SYS_munmap, fresh, size);
    return table;
}

static bool replace_in_bucket(_Atomic uintptr_t *bucket, uintptr_t old, uintptr_t new)
{
    for (size_t i = 0; i < BUCKET_SLOTS; i++) {
        uintptr_t found = atomic_load_explicit(&bucket[i], memory_order_relaxed);
        if (found == old && atomic_compare_exchange_strong(&bucket[i], &found, new))
            return true;
    }
    return false;
}

static void count_in_filter(struct block_set *set, const void *block, int change)
{
    _Atomic uint8_t *slot = block_filter_slot(set, block);
    for (uint8_t count = *slot; count != UINT8_MAX;)
        if (atomic_compare_exchange_weak(slot, &count, (uint8_t)(count + change)))
            return;
}

bool block_set_add(struct block_set *set, const void *block)
{
    _Atomic uintptr_t *table;
    for (unsigned level = 0; level < BLOCK_LEVELS && (table = need_level(set, level)); level++) {
        if (replace_in_bucket(bucket_of(table, level, block), 0, (uintptr_t)block)) {
            count_in_filter(set, block, 1);
            return true;
        }
    }
    return false;
}

bool block_set_remove(struct block_set *set, const void *block)
{
    _Atomic uintptr_t *table;
    for (unsigned level = 0; block && level < BLOCK_LEVELS && (table = set->levels[level]);
         level++) {
        if (replace_in_bucket(bucket_of(table, level, block), (uintptr_t)block, 0)) {
            count_in_filter(set, block, -1);
            return true;
        }
    }
    return false;
}
