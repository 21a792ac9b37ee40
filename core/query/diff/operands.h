/* A transform names a function, a module or a path as one side knows it. This says it for both. */
#pragma once

#include "core/query/diff/comparison.h"

/* Rewrites each side's transforms. One that only removes or folds what a side lacks is left out
 * there. Fails with EINVAL if neither side has what an operand names. */
bool comparison_translate_transforms(struct comparison *comparison, struct error *err) MUST_CHECK;
