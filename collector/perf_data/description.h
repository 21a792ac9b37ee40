/* Puts what a perf.data file says of itself into the profile: events, facts and notices. */
#pragma once

#include "collector/perf_data/metadata.h"
#include "collector/unwind/arch.h"

/* The machine that took the samples; NULL if it is unknown, or hearth cannot unwind its stacks. */
const struct arch *recording_arch(const struct perf_metadata *metadata);
/* The profile must have an event for each of the file's. Those without samples are removed. */
void describe_recording(struct perf_metadata *metadata, uint64_t first_time, uint64_t last_time);
