/* A second reader of the rings, which sees switches, forks and exits sooner than the draining
 * thread does. It writes nothing to the rings, so it never holds up that thread or the kernel; the
 * price is that what it has not yet seen may be overwritten. */
#pragma once

#include "collector/events/rings.h"
#include "collector/process/proc_scan.h"

struct ring_peek {
    const struct rings *rings;
    const struct perf_event_attr *attr; /* of any event that writes to them */
    u64_vec positions;
    u64_vec copy;
};

enum peek_scope { PEEK_TASKS, PEEK_SWITCHES_TOO };

/* Begins at the rings' present ends. False when memory runs out. */
bool ring_peek_open(struct ring_peek *peek, const struct rings *rings,
                    const struct perf_event_attr *attr) MUST_CHECK;
void ring_peek_close(struct ring_peek *peek);

/* Gives the sink what is new, ring by ring and so not in time order. Rings outside the scope are
 * passed over. False if any record may have been missed, here or by the kernel. */
bool ring_peek_follow(struct ring_peek *peek, enum peek_scope scope, record_sink *sink,
                      void *context);
