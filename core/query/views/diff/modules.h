/* Matches the programs and libraries of two profiles, even if they were rebuilt or renamed. */
#pragma once

#include "core/profile/profile.h"
#include "core/query/views/diff/side_index.h"

/* Fills each side's empty list with a group number for each module. Matching modules have the same
 * number. The numbers are less than the total count of modules, and module 0 is in group 0. Returns
 * false if memory runs out. */
bool modules_pair(const struct profile *const profiles[SIDES], u32_vec module_group_of[SIDES])
    MUST_CHECK;

/* Returns false for the placeholder module of a format without module names, which may contain the
 * functions of many modules. */
static inline bool module_is_real(const struct module *module)
{
    return module->kind != MODULE_UNKNOWN &&
           (module->path || module->build_id || module->kind != MODULE_USER);
}
