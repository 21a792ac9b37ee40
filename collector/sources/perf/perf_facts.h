/* What the perf source adds to the profile besides its records. */
#pragma once

#include "collector/sources/perf/sampler.h"
#include "core/profile/builder.h"

/* Before the first sample: adds the events, in the plan's order, and how they are sampled. */
void perf_facts_describe(struct builder *builder, const struct sampler *sampler);
/* After the stop: adds the counters' totals, the CPU time and each event's losses. */
void perf_facts_add_totals(struct builder *builder, const struct sampler *sampler,
                           enum target_kind kind);
/* After the stop: adds notices about skipped and lost wait stacks. `dropped` is the number that
 * were lost after they left the rings. */
void perf_facts_add_wait_stack_losses(struct builder *builder, const struct sampler *sampler,
                                      uint64_t dropped);
