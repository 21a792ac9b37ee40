/* The limit on what a small input may expand to in memory. A recording takes some tens of times its
 * file's size, and a crafted file could take a hundred thousand times. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

enum {
    EXPANSION_ALLOWED_BYTES = 128 << 20, /* whatever the input's size */
    EXPANSION_RATIO = 1000,
    EXPANSION_ROW_BYTES = 32, /* what a row of a .hearth file counts for, beside its own bytes */
};

/* Returns the size that an input must have to expand to this many bytes. */
static inline uint64_t size_for_expansion(uint64_t bytes)
{
    return bytes > EXPANSION_ALLOWED_BYTES ? (bytes - EXPANSION_ALLOWED_BYTES) / EXPANSION_RATIO
                                           : 0;
}

/* Fails with EFBIG past the limit, unless HEARTH_TRUST_INPUT is 1. */
bool check_expansion(uint64_t bytes, uint64_t input_size, struct error *err) MUST_CHECK;
/* The same for the inline frames that a call tree would add to the stacks. */
bool check_inline_expansion(const struct profile *profile, uint64_t input_size, struct error *err)
    MUST_CHECK;
