/* Learns from all functions together how an unchanged one differs between the two sides. */
#pragma once

#include "core/query/views/diff/noise_model.h"

/* Takes the self of each function on each side, and sets the model's `median_ratio` and `scatter`.
 * Returns false if memory runs out. */
bool noise_fit(struct noise_model *model, const struct sample_sums *base,
               const struct sample_sums *new, size_t count) MUST_CHECK;
