/* What a user should know about a profile before trusting it, for the terminal. */
#pragma once

#include "core/profile/profile.h"

#include <stdio.h>

/* Prints a "hearth: " line, with its remedy, for each significant share and each notice. Prints
 * nothing for a sound profile, but for what root would add if `kernel_denied`. The rows may be
 * aggregated, with no time or thread. */
void print_quality_warnings(FILE *out, const struct profile *profile, bool kernel_denied);
