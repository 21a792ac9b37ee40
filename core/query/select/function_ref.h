/* A parameter refers to a function by its key, or by its display, linkage or plain name.
 *
 * A key is a hash of the module's name and the rest of the function's identity, so it is the same
 * in any profile of that build and while a profile grows. A plain name matches all its overloads
 * and all static functions of that name. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

enum { FUNCTION_KEY_DIGITS = 12 };

struct function_key {
    char text[FUNCTION_KEY_DIGITS + 1]; /* in hex */
};

struct function_key function_key(const struct profile *profile, function_id function);
/* Returns the key as a number. */
uint64_t function_key_value(const struct profile *profile, function_id id);

/* Replaces `functions` with those that `ref` names, in the order of their ids. Some may have no
 * samples. Fails with EINVAL if there is none. */
bool function_ref_find(const struct profile *profile, const char *ref, u32_vec *functions,
                       struct error *err) MUST_CHECK;
/* Fails with EINVAL, and suggests the functions on stacks whose names are nearest. That is slow. */
bool function_ref_reject(const struct profile *profile, const char *name, struct error *err);
/* Calls function_ref_find, and function_ref_reject if that finds nothing. Returns a flag for each
 * of the profile's functions, which the caller frees, or NULL. */
bool *function_ref_flags(const struct profile *profile, const char *ref, struct error *err);
