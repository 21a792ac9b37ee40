/* The flags by which perf's reading commands choose samples: --comms, --pid, --tid, --cpu, --time,
 * --dsos and --symbols, and --no-inline. A command lists those that it has, under these names. */
#pragma once

#include "cli/base/args.h"
#include "core/query/selection.h"

/* Zero-initialise it. It points into the args. */
struct perf_filters {
    struct selection selection; /* of the default event, until its `event` is set */
    bool *allowed;              /* by function, for --dsos and --symbols; NULL allows all */
};

/* An unknown command, library or symbol fails with the nearest names. */
bool perf_filters_parse(struct perf_filters *filters, const struct args *args,
                        const struct profile *profile, struct error *err) MUST_CHECK;
void perf_filters_free(struct perf_filters *filters);

/* What perf would call the profile's time 0. */
int64_t perf_time_origin(const struct profile *profile);

/* Whether --dsos and --symbols let a sample with this stack pass. */
bool perf_filters_allow(const struct perf_filters *filters, const struct profile *profile,
                        stack_id stack);

/* Fails with EINVAL, naming the sampled functions that are nearest to `name`. */
bool refuse_unknown_symbol(const struct profile *profile, const char *name, struct error *err);
