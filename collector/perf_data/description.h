/* Puts a perf.data file's metadata into the profile, as events, facts and notices. */
#pragma once

#include "collector/perf_data/metadata.h"
#include "collector/unwind/arch.h"

/* Returns the architecture of the recording, or NULL if it is unknown or hearth cannot unwind
 * it. */
const struct arch *recording_arch(const struct perf_metadata *metadata);
/* The profile must have an event for each of the file's. Those without samples are removed. */
void describe_recording(struct perf_metadata *metadata, uint64_t first_time, uint64_t last_time);
