/* Events that only count, for `stat` and for the totals of a recording. */
#pragma once

#include "collector/events/placement.h"

/* A zeroed struct is empty. The specs must outlive it. */
struct counters {
    planned_events events;
    uint32_t first_slot; /* in the event set */
};

/* Adds a counter, even if the kernel refuses it. Returns false if memory runs out. */
bool counters_plan(struct counters *counters, const struct event_spec *spec) MUST_CHECK;
void counters_free(struct counters *counters);

/* Adds the counters to the set. They start when the set does, or with `starts_on_exec` when a
 * TARGET_COMMAND calls exec. `denied`, unless NULL, receives the descendants that this user may not
 * count. */
bool counters_open(const struct counters *counters, const struct target *target,
                   bool starts_on_exec, struct event_set *set, u32_vec *denied, struct error *err)
    MUST_CHECK;
