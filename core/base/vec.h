/* A typed growable array. Zero-initialised means empty. The macros evaluate the vector more than
 * once; those that can allocate return false if memory runs out and leave the vector as it was. */
#pragma once

#include "core/base/macros.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(int64_t) i64_vec;

#define vec_reserve(v, needed) \
    vec_reserve_raw(&(v)->items, &(v)->capacity, (needed), sizeof *(v)->items)
/* The item must not read the vector's count, which changes in the same expression. */
#define vec_push(v, ...) \
    (vec_reserve(v, (v)->count + 1) ? ((v)->items[(v)->count++] = (__VA_ARGS__), true) : false)
/* New items are zero. */
#define vec_resize(v, new_count) \
    vec_resize_raw(&(v)->items, &(v)->count, &(v)->capacity, (new_count), sizeof *(v)->items)
#define vec_last(v) ((v)->items[(v)->count - 1])
#define vec_bytes(v) ((v)->capacity * sizeof *(v)->items)
#define vec_sort(v, compare) \
    ((v)->count > 1 ? qsort((v)->items, (v)->count, sizeof *(v)->items, compare) : (void)0)
#define vec_free(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)
/* Declares `item`, a pointer to each item in turn. The body must not grow the vector. */
#define vec_each(item, v)                                                                      \
    for (__typeof__(&*(v)->items) item = (v)->items; (size_t)(item - (v)->items) < (v)->count; \
         item++)
/* For items sorted by a uint64_t member: how many have `member <= key`. */
#define vec_upper_bound(v, member, key)                             \
    vec_upper_bound_raw((v)->items, (v)->count, sizeof *(v)->items, \
                        offsetof(__typeof__(*(v)->items), member), (key))

/* For SCOPED: frees any vector. */
void vec_release(void *vector);

bool vec_grow(void *items_variable, size_t *capacity, size_t needed, size_t item_size) MUST_CHECK;
bool vec_resize_raw(void *items_variable, size_t *count, size_t *capacity, size_t new_count,
                    size_t item_size) MUST_CHECK;
size_t vec_upper_bound_raw(const void *items, size_t count, size_t item_size, size_t key_offset,
                           uint64_t key);

MUST_CHECK static inline bool vec_reserve_raw(void *items_variable, size_t *capacity, size_t needed,
                                              size_t item_size)
{
    return needed <= *capacity || vec_grow(items_variable, capacity, needed, item_size);
}
