/* Decides what a perf.data can truly say of thread states, and has the ingest follow that much. */
#pragma once

#include "collector/ingest.h"
#include "collector/perf_data/metadata.h"
#include "collector/sched/tracepoints.h"

/* Zero-initialised means that nothing is followed yet. */
struct switches {
    struct sched_tracepoints points;
    bool is_surveyed, has_records, is_followed;
    uint32_t tracepoint; /* once surveyed: the event of sched_switch, or MAP_ABSENT */
    struct schedule_options options;
    struct map known_cpus; /* those on which it is known who runs */
};

/* Takes each record before the ingest does, once the file's events are all in the profile. False if
 * it repeats a switch that a tracepoint gives, and so must not be ingested. */
bool switches_take(struct switches *switches, struct perf_metadata *metadata, struct ingest *ingest,
                   struct record *record);
/* Ends the open states at `time`. */
void switches_finish(struct switches *switches, struct perf_metadata *metadata,
                     struct ingest *ingest, uint64_t time);
void switches_free(struct switches *switches);
