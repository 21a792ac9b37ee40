/* What a comparison knows about some rows of one side. */
#pragma once

#include "core/base/macros.h"

/* A side with several runs has a batch for each, or for each few. With one run, the batches are the
 * first TIME_BATCHES, which divide its time equally. */
enum { MAX_BATCHES = 32, TIME_BATCHES = 16 };

/* Weights are in the comparison's unit, for one run. Zero-initialised means no rows. */
struct sample_sums {
    double weight;
    double squares;      /* of each sample's weight */
    double queued;       /* the part of the weight spent waiting for a CPU */
    double interference; /* the part spent in interrupts, page faults and switching tasks */
    int64_t samples;
    float batches[MAX_BATCHES]; /* they add up to the weight, or are all 0 */
};

static inline void sample_sums_add(struct sample_sums *sum, const struct sample_sums *more)
{
    sum->weight += more->weight;
    sum->squares += more->squares;
    sum->queued += more->queued;
    sum->interference += more->interference;
    sum->samples += more->samples;
    for (size_t i = 0; i < MAX_BATCHES; i++)
        sum->batches[i] += more->batches[i];
}
