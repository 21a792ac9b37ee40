/* Feeds a live recording's records to the ingest, with what the threads' states need besides: the
 * scheduler's tracepoints translated, and each pause in its place among the records. */
#pragma once

#include "collector/events/sampler.h"
#include "collector/ingest.h"
#include "collector/sched/tracepoints.h"

#include <pthread.h>

enum recording_phase { PHASE_RECORDING, PHASE_PAUSED, PHASE_OVER };

struct phase_change {
    uint64_t time;
    enum recording_phase phase;
};

/* Zero-initialised means not begun, and may be freed. */
struct live_schedule {
    struct builder *builder;
    struct ingest *ingest;
    const struct switch_plan *plan;
    struct sched_tracepoints points;
    pthread_mutex_t lock;
    VEC(struct phase_change) changes; /* those still ahead of the records */
    _Atomic uint64_t next_change;
};

/* Call it once the profile has the sampler's events and facts. Where the sampler records no
 * switches, records are only passed on. */
void live_schedule_begin(struct live_schedule *live, struct builder *builder, struct ingest *ingest,
                         const struct sampler *sampler, const struct target *target);
void live_schedule_free(struct live_schedule *live);

/* From any thread: just before the events stop, or just after they start again. */
void live_schedule_change(struct live_schedule *live, enum recording_phase phase);

/* These are for the ingest's thread. A flush takes a time by which all records were taken. */
void live_schedule_take(struct live_schedule *live, struct record *record);
void live_schedule_flush(struct live_schedule *live, uint64_t time);
void live_schedule_end(struct live_schedule *live);
