/* A profile's summary: what was recorded, how much of it, and its data quality. */
#pragma once

#include "core/query/counts/counts.h"
#include "core/query/memo.h"
#include "core/query/select/selection.h"
#include "core/query/views/flame/module_colors.h"
#include "core/query/views/summary/label_totals.h"
#include "core/query/views/summary/quality.h"
#include "core/query/views/summary/wall_time.h"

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
    struct label_totals labels;
    struct quality quality;
    struct module_colors colors;
    struct memo_claim kept; /* if it has an entry, that owns all of the above */
};

bool summary_build(struct summary *summary, const struct profile *profile, struct error *err)
    MUST_CHECK;
/* The same, but it may be shared with other queries through the profile's memo. */
bool summary_recall(struct summary *summary, const struct profile *profile, struct error *err)
    MUST_CHECK;
void summary_free(struct summary *summary);
struct counts summary_counts(const struct summary *summary);
/* Writes the members that docs/reference/api.md describes into an open object. Returns false if
 * memory runs out. */
bool summary_write_members(const struct summary *summary, struct json_writer *json) MUST_CHECK;
