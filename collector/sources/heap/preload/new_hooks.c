/* C++'s new and delete. The standard library's call malloc and free, and are counted there. Those
 * of jemalloc, tcmalloc and mimalloc do not, and are counted here. */
#include "collector/sources/heap/preload/start.h"

/* The allocator may call malloc too, which must not use up credit. An exception passes through, so
 * nothing else is left to undo after the call. */
static NOT_INLINED void *new_slowly(uintptr_t size, uintptr_t second, uintptr_t third,
                                    const struct next_operator *next_one)
{
    need_start();
    if (!next_one->is_counted)
        return next_one->function(size, second, third);
    uint64_t credit = sampler_credit;
    void *block = next_one->function(size, second, third);
    sampler_credit = credit;
    if (!sampler_skips(size))
        note_allocation(block, size);
    return block;
}

static NOT_INLINED void *delete_slowly(uintptr_t block, uintptr_t second, uintptr_t third,
                                       const struct next_operator *next_one)
{
    need_start();
    if (sampler_may_have((void *)block))
        note_free((void *)block);
    return next_one->function(block, second, third);
}

static inline void *any_new(uintptr_t size, uintptr_t second, uintptr_t third,
                            const struct next_operator *next_one)
{
    return LIKELY(next_one->function && !next_one->is_counted)
               ? next_one->function(size, second, third)
               : new_slowly(size, second, third, next_one);
}

static inline void *any_delete(uintptr_t block, uintptr_t second, uintptr_t third,
                               const struct next_operator *next_one)
{
    return LIKELY(next_one->function && !sampler_may_have((void *)block))
               ? next_one->function(block, second, third)
               : delete_slowly(block, second, third, next_one);
}

/* These two skip the standard library where it would only call malloc or free. That saves about as
 * much time as this library adds. */
static inline void *usual_new(uintptr_t size, uintptr_t second, uintptr_t third,
                              const struct next_operator *next_one)
{
    if (!LIKELY(next_one->is_plain && size && sampler_skips(size)))
        return any_new(size, second, third, next_one);
    void *block = next.malloc(size);
    return LIKELY(block) ? block : next_one->function(size, 0, 0);
}

static inline void *usual_delete(uintptr_t block, uintptr_t second, uintptr_t third,
                                 const struct next_operator *next_one)
{
    if (!LIKELY(next_one->is_plain && !sampler_may_have((void *)block)))
        return any_delete(block, second, third, next_one);
    return ((operator_fn *)(void *)next.free)(block, second, third);
}

#define DEFINE(symbol, way)                                                  \
    EXPORTED operator_fn symbol;                                             \
    void *symbol(uintptr_t first, uintptr_t second, uintptr_t third)         \
    {                                                                        \
        return way(first, second, third, &next.operators[OPERATOR##symbol]); \
    }

OPERATORS(DEFINE) // NOLINT(bugprone-reserved-identifier)
