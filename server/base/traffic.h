/* Counts of the requests that a server has answered. Any thread may add to them. */
#pragma once

#include "core/base/macros.h"

#include <stdatomic.h>

enum { STATUS_COUNT = 600, DURATION_BOUND_COUNT = 8 };

extern const double duration_bounds[DURATION_BOUND_COUNT]; /* in seconds, rising */

/* Zero-initialise it. */
struct traffic {
    atomic_uint_fast64_t by_status[STATUS_COUNT];
    atomic_uint_fast64_t by_duration[DURATION_BOUND_COUNT + 1]; /* the last is beyond every bound */
    atomic_uint_fast64_t duration_us;
};

void traffic_add(struct traffic *traffic, unsigned status, int64_t duration_ns);
