/* Decides whether a comparison shows a regression, for a check in CI. */
#pragma once

#include "core/query/views/diff/changes.h"

enum gate_outcome { GATE_PASSED, GATE_FAILED, GATE_CANNOT_JUDGE };

struct gate {
    enum gate_outcome outcome;
    char reason[400]; /* why it cannot judge, and what to do: one or two sentences */
};

/* `limit` is a share of the base's whole. */
struct gate gate_judge(const struct changes *changes, double limit);

/* Each returns the growth beyond the noise, as a share of the base's whole, or 0. */
double whole_growth(const struct whole_change *whole);
double function_growth(const struct changes *changes, const struct function_change *row,
                       enum extent extent);

/* Returns the largest growth, as a share of the base's whole, that the noise leaves possible. */
double largest_possible_growth(const struct changes *changes);
