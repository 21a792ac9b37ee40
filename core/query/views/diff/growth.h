/* Finds how much of each function's change is a regression: growth that is not noise, an artefact,
 * the effect of another function shrinking, or new code in the place of old. */
#pragma once

#include "core/query/views/diff/comparison.h"
#include "core/query/views/diff/function_change.h"

/* Lowers each row's `growth`. There must be one row for each match, in the same order. Returns
 * false if memory runs out. */
bool discount_replacements(const struct comparison *comparison, function_changes *rows) MUST_CHECK;

/* Returns the delta without the part that only comes from other functions' shares changing. */
double own_delta(const struct noise_model *model, const struct change *change);
/* Returns how far a change goes beyond its noise, if it grew on its own account, or else 0. */
double growth_of(const struct noise_model *model, const struct change *change);
