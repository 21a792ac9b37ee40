/* A second reader of one CPU's ring of samples, which sees them sooner than the drain thread does.
 * It writes nothing to the ring, so samples that it has not yet seen may be overwritten. */
#pragma once

#include "collector/sources/perf/sampler.h"

/* Zero-initialise it, and set the first two members. */
struct sample_peek {
    const struct sampler *sampler;
    const struct ring *ring;

    uint64_t position;
    u64_vec unwrapped;
};

/* Returns false if there is no further sample. The record lasts until the next call. The kernel may
 * overwrite its arrays, so they are fit only for comparing. */
bool sample_peek_next(struct sample_peek *peek, struct record *record);
void sample_peek_free(struct sample_peek *peek);

static inline uint64_t ring_tail(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
}
