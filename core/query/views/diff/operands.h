/* A transform's operand names a function, a module or a path as one side knows it. This translates
 * it for both sides. */
#pragma once

#include "core/query/views/diff/matching.h"
#include "core/query/views/diff/side.h"

/* Rewrites each side's transforms. A transform that only removes or folds something that a side
 * lacks is skipped on that side. Fails with EINVAL if neither side has what an operand names. */
bool translate_transforms(struct side *sides, const struct matching *matching, struct error *err)
    MUST_CHECK;
