#include "collector/embed/hot_places.h"

#include <string.h>

enum { OWN_SAMPLE_HEAT = 8 };

static int compare_places(const void *left, const void *right)
{
    const struct hot_place *a = left, *b = right;
    if (a->heat != b->heat)
        return COMPARE(b->heat, a->heat);
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->address, b->address);
}

/* Recursion counts more than once here, which does a ranking no harm. */
static bool heat_locations(u64_vec *heat, const struct profile *profile, const u64_vec *earlier)
{
    size_t count = profile->stacks.count;
    SCOPED(free_pointer) uint64_t *own = calloc(count, sizeof *own);
    SCOPED(free_pointer) uint64_t *below = calloc(count, sizeof *below);
    if (!own || !below || !vec_resize(heat, profile->locations.count))
        return false;
    if (earlier && earlier->count)
        memcpy(own, earlier->items, MIN(count, earlier->count) * sizeof *own);
    vec_each(event, &profile->events)
        for (size_t row = 0; row < event->samples.rows; row++)
            own[event->samples.stack[row]] += samples_count_at(&event->samples, row);
    for (size_t id = count; id-- > 1;) {
        const struct stack *stack = &profile->stacks.items[id];
        below[stack->caller] += own[id] + below[id];
        heat->items[stack->location] += own[id] * OWN_SAMPLE_HEAT + below[id];
    }
    return true;
}

bool hot_places_find(hot_places *places, const struct profile *profile,
                     const u64_vec *earlier_samples)
{
    SCOPED(vec_release) u64_vec by_location = { 0 };
    SCOPED(vec_release) u64_vec by_function = { 0 };
    if (!heat_locations(&by_location, profile, earlier_samples) ||
        !vec_resize(&by_function, profile->functions.count))
        return false;
    for (location_id id = 1; id < by_location.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (!by_location.items[id])
            continue;
        function_id function = profile_physical_function(profile, id);
        by_function.items[function] += by_location.items[id];
        if (!vec_push(places,
                      (struct hot_place){ 0, function, location->module, location->address }))
            return false;
    }
    vec_each(place, places)
        place->heat = by_function.items[place->function];
    vec_sort(places, compare_places);
    return true;
}
