/* Copies the rows of a recorder's working profile to a new one, with only the names that they use.
 */
#pragma once

#include "collector/services/labeller.h"

struct segment_request {
    int64_t start, duration; /* in the working profile's time */
    int64_t start_monotonic_ns, start_unix_ns;
    size_t old_notices;        /* the first rows, which are from earlier segments */
    struct labeller *labeller; /* for rows that lack labels; or NULL */
};

/* The result has no display names. Returns NULL if memory runs out. */
struct profile *segment_copy(struct profile *working, const struct segment_request *request);
