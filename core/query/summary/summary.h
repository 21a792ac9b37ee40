/* A profile at a glance: what was recorded, how much of it, and how far to trust it. */
#pragma once

#include "core/query/counts.h"
#include "core/query/summary/quality.h"
#include "core/query/summary/wall_quality.h"

/* Zero-initialise it. It borrows from the profile. */
struct summary {
    const struct profile *profile;
    VEC(struct amount) totals; /* one for each event */
    VEC(struct count) counters;
    size_t processes, threads; /* distinct pids and tids that have samples or states */
    size_t modules;
    double state_ns[THREAD_STATE_KINDS]; /* of all threads, by enum thread_state_kind */
    size_t code_bytes, source_bytes;     /* embedded */
    VEC(string_id) source_files;
    struct quality quality;
};

bool summary_build(struct summary *summary, const struct profile *profile, struct error *err)
    MUST_CHECK;
void summary_free(struct summary *summary);
struct counts summary_counts(const struct summary *summary);
/* The members that docs/api.md describes, into an open object. False when memory runs out. */
bool summary_write_members(const struct summary *summary, struct json_writer *json) MUST_CHECK;
