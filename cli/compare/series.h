/* The runs of one command, gathered into one profile in which each has its number as a label. */
#pragma once

#include "core/profile/merge/merge.h"

/* Zero-initialise it. */
struct series {
    VEC(struct merge_input) parts; /* it owns their profiles */
    double wall_ns;                /* of all runs together */
};

/* Takes the profile, also on failure. */
bool series_add(struct series *series, struct profile *run, struct error *err) MUST_CHECK;
/* Returns all runs so far, or NULL on failure. It lasts until the series changes. Two series whose
 * runs took turns get the same `pairing`. */
const struct profile *series_profile(struct series *series, int64_t pairing, struct error *err);
void series_free(struct series *series);
