/* Adds several profiles up to one. Wherever it has to change or leave out something so that no
 * number is wrong, the result has a notice of the kind MERGE_NOTICE. docs/reference/exports.md has
 * the rules.
 */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

struct merge_input {
    const struct profile *profile;
    const char *name; /* for notices */
};

/* The result borrows nothing. NULL on failure, which is ERANGE if weights do not fit. */
struct profile *profiles_merge(const struct merge_input *inputs, size_t count, struct error *err);

/* Whether two texts of one function are equal on the lines that both have. */
bool sources_agree(const struct profile *a_profile, const struct source_text *a,
                   const struct profile *b_profile, const struct source_text *b);
