/* The few names that are nearest to one that was not found. */
#pragma once

#include "core/base/error.h"

enum { MAX_SUGGESTIONS = 4, SUGGESTION_SIZE = 120 };

/* Start from { wanted }, which must outlive it. */
struct nearest_names {
    const char *wanted;
    size_t count;
    struct {
        size_t distance;
        char name[SUGGESTION_SIZE];
    } best[MAX_SUGGESTIONS];
};

/* A name is near if a few typing mistakes lead to it, or if it contains the wanted one. Case does
 * not count. The name is copied. */
void nearest_names_offer(struct nearest_names *nearest, const char *name);
/* Adds "; did you mean A, B or C?" to the error, with `prefix` before each. Returns false if none
 * was near, and then it adds nothing. */
bool nearest_names_append(const struct nearest_names *nearest, const char *prefix,
                          struct error *err);
