/* A thread that the kernel wakes at each sample on one CPU, and that reads the sampled thread's
 * chain of frames. It keeps the chains until the ingest thread comes to those samples. */
#pragma once

#include "collector/sources/late/chain_reader.h"
#include "collector/sources/late/sample_peek.h"

struct cpu_reader;

struct cpu_reader_options {
    const struct sampler *sampler;
    const struct ring *ring;
    struct followed *followed;
    int drain_fd; /* an eventfd that wakes the drain thread */
};

/* Returns NULL if memory or threads run out. */
struct cpu_reader *cpu_reader_start(const struct cpu_reader_options *options);
/* Asks the kernel to wake it at each sample, or no longer. */
void cpu_reader_listen(struct cpu_reader *reader, bool listens);
/* Ends the thread. The chains that it has read remain. */
void cpu_reader_stop(struct cpu_reader *reader);
void cpu_reader_free(struct cpu_reader *reader); /* it must have been stopped */

/* Gives the sample its chain, which lasts until the next call. Pass samples in order of time. */
void cpu_reader_complete(struct cpu_reader *reader, struct record *record);
