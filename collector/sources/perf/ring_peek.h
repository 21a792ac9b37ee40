/* A second reader of the rings, which sees switches, forks, execs and exits sooner than the drain
 * thread does. It writes nothing to the rings, so it never blocks that thread or the kernel. In
 * return, records that it has not yet seen may be overwritten. */
#pragma once

#include "collector/records/record.h"
#include "collector/sources/perf/rings.h"

struct ring_peek {
    const struct rings *rings;
    const struct perf_event_attr *attr; /* of any event that writes to them */
    u64_vec positions;
    u64_vec copy;
};

enum peek_scope { PEEK_EXECS, PEEK_TASKS, PEEK_SWITCHES_TOO };

/* Starts at the rings' current heads. Returns false if memory runs out. */
bool ring_peek_open(struct ring_peek *peek, const struct rings *rings,
                    const struct perf_event_attr *attr) MUST_CHECK;
void ring_peek_close(struct ring_peek *peek);

/* Passes the new records to the sink, ring by ring and therefore not in time order. Rings outside
 * the scope are skipped. Returns false if this reader or the kernel may have missed a record. */
bool ring_peek_follow(struct ring_peek *peek, enum peek_scope scope, record_sink *sink,
                      void *context);
