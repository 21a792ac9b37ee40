/* Which programs and libraries of two profiles are the same one, perhaps rebuilt or renamed. */
#pragma once

#include "core/profile/profile.h"
#include "core/query/diff/noise.h"

/* Fills an empty list for each side with a number for each module, which its counterparts share.
 * The numbers are less than the modules of both sides together, and 0 is that of module 0. False
 * when memory runs out. */
bool modules_pair(const struct profile *const profiles[SIDES], u32_vec family_of[SIDES]) MUST_CHECK;

/* False for the stand-in of a format that names no modules, which may hold the functions of many.
 */
static inline bool module_is_real(const struct module *module)
{
    return module->kind != MODULE_UNKNOWN &&
           (module->path || module->build_id || module->kind != MODULE_USER);
}
