/* What a live recording tells its profile besides the samples. */
#pragma once

#include "collector/events/sampler.h"
#include "core/profile/builder.h"

/* Before the first sample: the events, in the plan's order, and the machine. */
void describe_live_recording(struct builder *builder, const struct sampler *sampler,
                             const char *description, int64_t start_time);
/* After the sampler has stopped: the counters' totals, the CPU time and each event's losses. */
void add_live_totals(struct builder *builder, const struct sampler *sampler, enum target_kind kind);
/* After the stop. `dropped` are those that were lost after they left the rings. */
void explain_missing_wait_stacks(struct builder *builder, const struct sampler *sampler,
                                 uint64_t dropped);
