/* A library that hearth has put into the program. Its frames are left out of stacks, and a sample
 * of its own work is left out of the profile. */
#pragma once

#include "core/profile/profile.h"

/* Set the first two members, and zero the rest. With a NULL path, nothing is hidden. */
struct hidden_library {
    const char *path;
    const char *own_work_prefix; /* of the functions that do more than pass a call on */

    module_id module; /* 0 until it is sampled */
    size_t modules_checked;
};

enum hidden_use {
    HIDE_IN_SAMPLE,     /* the stack is where the program was interrupted */
    HIDE_IN_ALLOCATION, /* the library took the stack, which is to end at the program's own call */
};

/* Removes frames from a stack, which is innermost first, and updates the count. Returns false if
 * the sample is of the library's own work. */
bool hidden_library_strip(struct hidden_library *library, const struct profile *profile,
                          enum hidden_use use, location_id *frames, size_t *count);
