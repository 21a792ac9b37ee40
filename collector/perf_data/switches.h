/* Decides which thread states a perf.data has enough records for, and has the ingest track
 * those. */
#pragma once

#include "collector/ingest/ingest.h"
#include "collector/perf_data/metadata.h"

/* Zero-initialised means that nothing is followed yet. */
struct switches {
    bool is_scanned, has_records, is_followed;
    uint32_t tracepoint; /* once scanned: the event of sched_switch, or MAP_ABSENT */
    struct sched_options options;
    struct map known_cpus; /* the CPUs whose running task is known */
};

/* Takes each record before the ingest does, once the file's events are all in the profile. Returns
 * false if it duplicates a switch from a tracepoint, and so must not be ingested. */
bool switches_take(struct switches *switches, struct perf_metadata *metadata, struct ingest *ingest,
                   const struct record *record);
/* Ends the open states at `time`. */
void switches_finish(struct switches *switches, struct perf_metadata *metadata,
                     struct ingest *ingest, uint64_t time);
void switches_free(struct switches *switches);
