/* A walk by frame pointers may stop early with no marker to say so. The other side can tell. */
#pragma once

#include "core/query/diff/comparison.h"

/* Adds to each side's `truncated` the share by which more of its stacks begin in no known code,
 * or in a function that the other side has deep in its stacks. False when memory runs out. */
bool comparison_find_broken_stacks(struct comparison *comparison) MUST_CHECK;
