/* Finds in a profile what a transform's operand names. */
#pragma once

#include "core/base/error.h"
#include "core/query/select/call_path.h"
#include "core/query/select/selectors.h"

/* Either a path by its hash, or a set of functions for each step of a path. A function, a module or
 * a list of them is one step. Zero-initialise it. */
struct operand {
    struct call_path hashed;
    VEC(bool *) steps; /* each has a flag for each of the profile's functions */
};

/* Fails with EINVAL, naming the transform and the nearest names, if the profile has no such
 * function or module. A path may be one that no stack takes. */
bool operand_resolve(struct operand *operand, const struct profile *profile,
                     struct transform transform, struct error *err) MUST_CHECK;
void operand_free(struct operand *operand);
/* The same, for a caller that only wants the error. */
bool operand_check(const struct profile *profile, struct transform transform, struct error *err)
    MUST_CHECK;
