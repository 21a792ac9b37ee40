/* C++'s new and delete. The standard library's call malloc and free, and are counted there. Those
 * of jemalloc, tcmalloc and mimalloc do not, and are counted here. */
#include "collector/sources/heap/preload/start.h"

/* Every form has at most three arguments, all in integer registers, so one type passes any on. */
typedef void *operator_fn(uintptr_t first, uintptr_t second, uintptr_t third);

/* Once the operator has been found, one of the first two is set. */
struct next_operator {
    operator_fn *_Atomic uncounted, *_Atomic counted;
    atomic_bool is_plain;
    const char *name;
    const char *basis; /* for the usual forms: the one that calls malloc or free */
};

static NOT_INLINED operator_fn *find_operator(struct next_operator *known)
{
    need_start();
    operator_fn *function = (operator_fn *)find_next(known->name);
    if (!function)
        abort(); /* without this library, the loader would have refused the program */
    bool is_counted = is_in_allocator((void *)function);
    bool is_plain =
        !is_counted && known->basis && is_plain_operator((void *)function, known->basis);
    *(is_counted ? &known->counted : &known->uncounted) = function;
    known->is_plain = is_plain;
    return function;
}

/* An exception passes through, so nothing is left to undo after the call. */
static NOT_INLINED void *new_slowly(uintptr_t size, uintptr_t second, uintptr_t third,
                                    struct next_operator *known)
{
    operator_fn *function = known->counted ? known->counted : find_operator(known);
    if (!known->counted || sampler_skips(size))
        return function(size, second, third);
    void *block = function(size, second, third);
    note_allocation(block, size);
    return block;
}

static NOT_INLINED void *delete_slowly(uintptr_t block, uintptr_t second, uintptr_t third,
                                       struct next_operator *known)
{
    operator_fn *function = known->counted ? known->counted : find_operator(known);
    if (sampler_may_have((void *)block))
        note_free((void *)block);
    return function(block, second, third);
}

static inline void *any_new(uintptr_t size, uintptr_t second, uintptr_t third,
                            struct next_operator *known)
{
    operator_fn *uncounted = known->uncounted;
    return LIKELY(uncounted) ? uncounted(size, second, third)
                             : new_slowly(size, second, third, known);
}

static inline void *any_delete(uintptr_t block, uintptr_t second, uintptr_t third,
                               struct next_operator *known)
{
    operator_fn *uncounted = known->uncounted;
    return LIKELY(uncounted) ? uncounted(block, second, third)
                             : delete_slowly(block, second, third, known);
}

/* These two skip the standard library where it would only call malloc or free. That saves about as
 * much time as this library adds. */
static inline void *usual_new(uintptr_t size, uintptr_t second, uintptr_t third,
                              struct next_operator *known)
{
    if (!LIKELY(known->is_plain && size && sampler_skips(size)))
        return any_new(size, second, third, known);
    void *block = next.malloc(size);
    return LIKELY(block) ? block : known->uncounted(size, 0, 0);
}

static inline void *usual_delete(uintptr_t block, uintptr_t second, uintptr_t third,
                                 struct next_operator *known)
{
    if (!LIKELY(known->is_plain && !sampler_may_have((void *)block)))
        return any_delete(block, second, third, known);
    return ((operator_fn *)(void *)next.free)(block, second, third);
}

#define OPERATOR(symbol, body, base)                                              \
    EXPORTED operator_fn symbol;                                                  \
    void *symbol(uintptr_t first, uintptr_t second, uintptr_t third)              \
    {                                                                             \
        static struct next_operator known = { .name = #symbol, .basis = (base) }; \
        return body(first, second, third, &known);                                \
    }

/* These forms exist for single objects and for arrays. */
#define NEW(arguments) \
    OPERATOR(_Znwm##arguments, any_new, NULL) OPERATOR(_Znam##arguments, any_new, NULL)
#define DELETE(arguments) \
    OPERATOR(_ZdlPv##arguments, any_delete, NULL) OPERATOR(_ZdaPv##arguments, any_delete, NULL)

// NOLINTBEGIN(bugprone-reserved-identifier)
OPERATOR(_Znwm, usual_new, "_Znwm")
OPERATOR(_ZdlPv, usual_delete, "_ZdlPv")
OPERATOR(_ZdlPvm, usual_delete, "_ZdlPv")
OPERATOR(_Znam, any_new, NULL)
OPERATOR(_ZdaPv, any_delete, NULL)
OPERATOR(_ZdaPvm, any_delete, NULL)
NEW(RKSt9nothrow_t)
NEW(St11align_val_t)
NEW(St11align_val_tRKSt9nothrow_t)
DELETE(RKSt9nothrow_t)
DELETE(St11align_val_t)
DELETE(mSt11align_val_t)
DELETE(St11align_val_tRKSt9nothrow_t)
// NOLINTEND(bugprone-reserved-identifier)
