/* The few source lines that account for most of the change in the most important functions. */
#pragma once

#include "core/query/views/diff/changes.h"
#include "core/query/views/diff/lines.h"

struct culprit {
    const struct function_change *function;
    enum extent extent; /* in which the function changed */
    const char *file;
    struct line_change line;
};

typedef VEC(struct culprit) culprits;

/* Appends them, by the rank of their functions and then by size. They borrow from the changes. */
bool culprits_find(culprits *found, const struct changes *changes, struct error *err) MUST_CHECK;

/* The side to show the line of. */
static inline enum side_index culprit_side(const struct culprit *culprit)
{
    return culprit->line.lines[NEW].number ? NEW : BASE;
}
