#include "core/base/vec.h"

#include "core/base/oom.h"

#include <string.h>

/* The items pointer has a different type in every vector, so it is reached through memcpy. */
static char *load_items(const void *items_variable)
{
    char *items;
    memcpy(&items, items_variable, sizeof items);
    return items;
}

void vec_release(void *vector)
{
    free(load_items(vector));
}

bool vec_grow(void *items_variable, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = MAX(needed, *capacity + *capacity / 2 + 4);
    char *items = oom_check(reallocarray(load_items(items_variable), grown, item_size));
    if (!items)
        return false;
    memcpy(items_variable, &items, sizeof items);
    *capacity = grown;
    return true;
}

bool vec_resize_raw(void *items_variable, size_t *count, size_t *capacity, size_t new_count,
                    size_t item_size)
{
    if (!vec_reserve_raw(items_variable, capacity, new_count, item_size))
        return false;
    if (new_count > *count) {
        char *added = load_items(items_variable) + *count * item_size;
        memset(added, 0, (new_count - *count) * item_size);
    }
    *count = new_count;
    return true;
}

size_t vec_upper_bound_raw(const void *items, size_t count, size_t item_size, size_t key_offset,
                           uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t found;
        memcpy(&found, (const char *)items + middle * item_size + key_offset, sizeof found);
        if (found <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
