/* Writes a selection of a profile in another tool's format. It takes three steps, so that a caller
 * learns of every mistake in the request before it opens an output. */
#pragma once

#include "core/formats/export/exporter.h"
#include "core/formats/export/size_limit.h"
#include "core/formats/export/tracks.h"
#include "core/query/extract/extract.h"
#include "core/query/views/flame/branches.h"
#include "core/query/views/time/timed_rows.h"

/* Zero-initialise it. */
struct export_job {
    const struct exporter *format;
    struct selection selection;
    bool counts_samples; /* values are sample counts; export_prepare clears it if there are none */
    unsigned grouping;
    struct extract_options keeping;
    bool inverted; /* of a flamegraph */
    enum flame_split split;
    uint64_t max_bytes; /* export_parse sets the default */

    /* It has at least one group, since viewers refuse a file with no thread. With an extract, it
     * has only `profile` and `event`, which are the extract's. */
    struct call_tree tree;
    struct profile *extract;
    struct timed_rows timed; /* of a trace */
    struct state_tracks tracks;
};

/* Takes `value`, the selection and the format's own options, and refuses anything else. ENOENT for
 * an unknown format. */
bool export_parse(struct export_job *job, const char *format, struct params *params,
                  struct error *err) MUST_CHECK;
bool export_prepare(struct export_job *job, const struct profile *profile, struct error *err)
    MUST_CHECK;
/* The sink must be new. This compresses it if the format is gzipped, and finishes it. */
bool export_write(const struct export_job *job, struct sink *out, struct error *err) MUST_CHECK;
void export_free(struct export_job *job);

bool export_is_empty(const struct export_job *job);

/* For the formats: an amount's value, which has export_decimals decimals. */
static inline int64_t export_value(const struct export_job *job, struct amount amount)
{
    return job->counts_samples ? amount.samples : amount.weight;
}

static inline unsigned export_decimals(const struct export_job *job)
{
    return job->counts_samples ? 0 : job->tree.event->decimals;
}

/* Whether values are weights in this unit. */
bool export_has_unit(const struct export_job *job, const char *unit);
/* The profiled command, or else a plain word. */
const char *export_title(const struct export_job *job);
/* The index of the group that a viewer should open on. */
uint32_t export_busiest_group(const struct export_job *job);
/* Returns the time of a group's first sample or state, or 0. */
int64_t export_group_start(const struct export_job *job, size_t index);
