/* Stacks are most of a file, so they have their own coding. A call site is nearly always followed
 * by one of a few locations: both sides remember the most recent ones for each location, and a
 * row's location is written as its rank among those of its caller. */
#pragma once

#include "core/profile/file/columns.h"

enum { RECENT_CALLEES = 8 };

struct recent_callees {
    location_id locations[RECENT_CALLEES];
};

/* Carried from each stack chunk of a file to the next. Zero-initialised to begin. */
struct stack_coder {
    VEC(struct recent_callees) recent; /* by the caller's location */
    location_id highest;
    uint64_t base; /* for encoding: the file's rows that precede the profile's row 1 */
};

/* Both return false when memory runs out, and decoding also when the input is malformed. */
bool stacks_encode(struct stack_coder *coder, const struct profile *profile, size_t first_row,
                   size_t rows, column_sink *sink, void *context) MUST_CHECK;
/* The profile must have room reserved for the rows. */
bool stacks_decode(struct stack_coder *coder, struct profile *profile, size_t rows,
                   struct cursor *in) MUST_CHECK;
/* Call before decoding, so that running out of memory is told apart from bad input. */
bool stack_coder_prepare(struct stack_coder *coder, const struct profile *profile) MUST_CHECK;
