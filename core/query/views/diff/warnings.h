/* Finds differences that come from how the sides were built or recorded, not from the program. */
#pragma once

#include "core/query/views/diff/comparison.h"
#include "core/query/views/diff/function_change.h"

/* Sets the warning of each such row, and makes its verdict VERDICT_UNCLEAR. There must be one row
 * for each match, in the same order, with its verdicts set. Returns false if memory runs out. */
bool add_warnings(const struct comparison *comparison, function_changes *rows) MUST_CHECK;

/* Whether the change in a total could be explained by one side having more truncated stacks, which
 * are missing from the totals of their outer callers. */
bool may_be_truncation(const struct comparison *comparison, const struct change *total);

/* Returns "unnamed", "inlined", "truncated" or "thread", or NULL for WARNING_NONE. */
const char *diff_warning_name(enum diff_warning warning);
