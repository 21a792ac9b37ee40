/* The addresses of the sampled blocks that are still allocated. It has no lock, so it works in a
 * signal handler and after a fork. Zero-initialised means empty. */
#pragma once

#include "collector/sources/heap/preload/system.h"

#include <stdatomic.h>

enum { BLOCK_FILTER_SLOTS = 1 << 16, BLOCK_LEVELS = 10 };

struct block_set {
    /* How many blocks fall on each slot. A count that reaches its maximum stays there. */
    _Atomic uint8_t filter[BLOCK_FILTER_SLOTS];
    /* Tables of buckets, each four times the last. A block is in the first that had room. */
    _Atomic uintptr_t *_Atomic levels[BLOCK_LEVELS];
};

/* Neighbours in the heap are neighbours in the filter, which keeps it in the CPU's cache. */
static inline _Atomic uint8_t *block_filter_slot(struct block_set *set, const void *block)
{
    return &set->filter[(uintptr_t)block / 16 % BLOCK_FILTER_SLOTS];
}

/* This is all that most calls of free cost. */
static inline bool block_set_may_have(struct block_set *set, const void *block)
{
    return atomic_load_explicit(block_filter_slot(set, block), memory_order_relaxed);
}

bool block_set_add(struct block_set *set, const void *block);    /* false if memory runs out */
bool block_set_remove(struct block_set *set, const void *block); /* false if it was not there */
