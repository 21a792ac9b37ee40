/* The sampled locations of a profile, in the order in which their functions deserve room. */
#pragma once

#include "core/profile/profile.h"

struct hot_place {
    uint64_t heat; /* of its function: its own samples, and an eighth of those in its callees */
    function_id function; /* the physical one */
    module_id module;
    uint64_t address;
};

typedef VEC(struct hot_place) hot_places;

/* The places of one function are together, by address. False when memory runs out. */
bool hot_places_find(hot_places *places, const struct profile *profile,
                     const u64_vec *earlier_samples) MUST_CHECK;
