/* Events that only count, for `stat` and for the totals of a recording. */
#pragma once

#include "collector/events/placement.h"
#include "collector/events/target.h"

/* Zero-initialised means empty. The specs must outlive it. */
struct counters {
    planned_events events;
    uint32_t first_slot; /* in the event set */
};

/* Adds a counter, which the kernel may have refused. False when memory runs out. */
bool counters_plan(struct counters *counters, const struct event_spec *spec) MUST_CHECK;
void counters_free(struct counters *counters);

struct counting {
    bool starts_on_exec; /* for a command; otherwise they wait for the set to be started */
    enum inheritance inherit;
    u32_vec *refused; /* unless NULL, it gets the descendants that this user may not count */
};

bool counters_open(const struct counters *counters, const struct target *target,
                   struct counting how, struct event_set *set, struct error *err) MUST_CHECK;
