#include "collector/tasks/address_space.h"

#include "collector/modules/binary.h"

static void count_users(const struct mapping *mappings, size_t count, int change)
{
    for (size_t i = 0; i < count; i++)
        if (mappings[i].binary)
            mappings[i].binary->users += (size_t)change;
}

bool address_space_map(address_space *space, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return true;
    if (!vec_reserve(space, space->count + 2))
        return false;
    struct mapping *items = space->items, parts[3];
    size_t first = vec_upper_bound(space, end, mapping.start);
    size_t end = vec_upper_bound(space, start, mapping.end - 1), count = 0;
    if (first < end && items[first].start < mapping.start) {
        parts[count] = items[first];
        parts[count++].end = mapping.start;
    }
    parts[count++] = mapping;
    if (first < end && items[end - 1].end > mapping.end) {
        parts[count] = items[end - 1];
        parts[count].file_offset += mapping.end - parts[count].start;
        parts[count++].start = mapping.end;
    }
    count_users(parts, count, 1);
    count_users(items + first, end - first, -1);
    memmove(items + first + count, items + end, (space->count - end) * sizeof *items);
    memcpy(items + first, parts, count * sizeof *items);
    space->count += count - (end - first);
    return true;
}

bool address_space_copy(address_space *empty, const address_space *original)
{
    if (!vec_reserve(empty, original->count))
        return false;
    vec_each(mapping, original)
        empty->items[empty->count++] = *mapping;
    count_users(empty->items, empty->count, 1);
    return true;
}

void address_space_clear(address_space *space)
{
    count_users(space->items, space->count, -1);
    vec_free(space);
}

bool address_space_has_binary(const address_space *space, uint64_t start, uint64_t end)
{
    for (size_t i = vec_upper_bound(space, end, start);
         i < space->count && space->items[i].start < end; i++)
        if (space->items[i].binary || space->items[i].may_be_copy)
            return true;
    return false;
}

const struct mapping *address_space_find(const address_space *space, uint64_t address)
{
    size_t above = vec_upper_bound(space, start, address);
    return above && address < space->items[above - 1].end ? &space->items[above - 1] : NULL;
}
