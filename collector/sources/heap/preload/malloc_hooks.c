/* malloc and its relatives. Each passes its call on unchanged. */
#include "collector/sources/heap/preload/start.h"

#include <errno.h>
#include <malloc.h>

/* Some allocators build calloc or C++'s new on malloc, which must then not count again. The C
 * library has other callers of malloc too, so for it the caller's address does not show that. */
static PER_THREAD unsigned depth_in_allocator;

static NOT_INLINED void *malloc_slowly(size_t size, const void *caller)
{
    need_start();
    void *block = next.malloc(size);
    if (!depth_in_allocator && !is_in_allocator(caller))
        note_allocation(block, size);
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return sampler_skips(size) ? next.malloc(size)
                               : malloc_slowly(size, __builtin_return_address(0));
}

static NOT_INLINED void free_slowly(void *block)
{
    note_free(block);
    next.free(block);
}

EXPORTED void free(void *block)
{
    if (LIKELY(!sampler_may_have(block)))
        next.free(block);
    else
        free_slowly(block);
}

/* These two are C23's, and older C libraries lack them. */
EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size)
{
    (void)size;
    free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment, (void)size;
    free(block);
}

/* Returns the credit, which a call of malloc within the allocator must not use up. */
static inline uint64_t enter(void)
{
    if (!LIKELY(sampler_credit))
        need_start();
    depth_in_allocator++;
    return sampler_credit;
}

static inline __attribute__((always_inline)) void *leave(uint64_t credit, void *block, size_t size)
{
    sampler_credit = credit;
    if (!--depth_in_allocator && !sampler_skips(size) &&
        !is_in_allocator(__builtin_return_address(0)))
        note_allocation(block, size);
    return block;
}

EXPORTED void *calloc(size_t count, size_t size)
{
    uint64_t credit = enter();
    return leave(credit, next.calloc(count, size), count * size);
}

/* It counts as a free and an allocation, whether or not the block moves. */
EXPORTED void *realloc(void *block, size_t size)
{
    uint64_t credit = enter();
    uint64_t time = sampler_may_have(block) ? note_resizing(block) : 0;
    void *resized = next.realloc(block, size);
    if (time)
        note_resized(block, time, resized || !size); // NOLINT(clang-analyzer-unix.Malloc)
    return leave(credit, resized, size);
}

EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
    size_t total;
    if (!__builtin_mul_overflow(count, size, &total))
        return realloc(block, total);
    errno = ENOMEM;
    return NULL;
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    uint64_t credit = enter();
    int error = next.posix_memalign(block, alignment, size);
    leave(credit, error ? NULL : *block, size);
    return error;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    uint64_t credit = enter();
    return leave(credit, next.aligned_alloc(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    uint64_t credit = enter();
    return leave(credit, next.memalign(alignment, size), size);
}

EXPORTED void *valloc(size_t size)
{
    uint64_t credit = enter();
    return leave(credit, next.valloc(size), size);
}

EXPORTED void *pvalloc(size_t size)
{
    uint64_t credit = enter();
    return leave(credit, next.pvalloc(size), size);
}
