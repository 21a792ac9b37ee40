/* Finds the differences that come from how the sides were built or recorded. */
#pragma once

#include "core/query/diff/changes.h"

/* The rows must be judged, and one for each match, in that order. Makes verdicts unclear.
 * False when memory runs out. */
bool changes_raise_doubts(struct changes *changes) MUST_CHECK;

/* "unnamed", "inlined", "truncated" or "thread"; NULL for none. */
const char *doubt_name(enum doubt doubt);
