/* The events of --heap. A recording stores each sampled allocation and each free. What was live at
 * some moment is derived from those: for the whole recording when it is loaded, and for a selection
 * when it is queried. */
#pragma once

#include "core/profile/builder.h"

/* Adds the events, without rows. Returns the index of EVENT_ALLOC_BYTES, which EVENT_ALLOC_COUNT
 * follows. Those two must be given the same samples in the same order. */
uint32_t heap_events_add(struct builder *builder, uint64_t rate);

static inline bool event_is_of_heap(const struct event *event)
{
    return event->measure >= MEASURES_ALLOCATED_BYTES && event->measure <= MEASURES_PEAK_BYTES;
}

/* Returns the bytes for each sample, if the event's weights are bytes of the heap. Otherwise 0. */
static inline uint64_t heap_rate_of_bytes(const struct event *event)
{
    bool counts =
        event->measure == MEASURES_ALLOCATIONS || event->measure == MEASURES_LIVE_ALLOCATIONS;
    return event_is_of_heap(event) && !counts ? event->period : 0;
}

/* Returns the enum event_measure of the event of --heap that has this name, or MEASURES_OTHER. */
uint32_t heap_measure_of_name(const char *name);
/* Returns the first event with this enum event_measure, or NULL. */
const struct event *heap_event(const struct profile *profile, uint32_t measure);

/* Whether it is a peak that was found in a larger profile, and holds only for the whole of this
 * one. */
static inline bool heap_peak_is_fixed(const struct profile *profile, const struct event *event)
{
    return event->measure == MEASURES_PEAK_BYTES && profile_fact(profile, FACT_HEAP_IS_PARTIAL);
}

/* Whether heap_snapshot can give this event's rows. */
bool heap_can_derive(const struct profile *profile, const struct event *event);

struct heap_range {
    int64_t from, to;
    const bool *processes; /* by process_id: whose heaps make the peak; NULL for all */
};

/* Adds rows to an empty event that is like one of the snapshots. A live block was allocated in the
 * range and not freed before its end; exiting frees nothing. The peak has all that running
 * processes held when that was most within the range, and each run has its own. Its earlier blocks
 * are dated at the range's start. Returns false if memory runs out. */
bool heap_snapshot(struct event *into, const struct profile *profile, struct heap_range range)
    MUST_CHECK;

/* Fills the snapshots of the whole recording, unless the file had their rows. */
bool profile_derive_heap(struct profile *profile) MUST_CHECK;
/* Empties them again, before a growing file adds to the profile. */
void profile_clear_derived_heap(struct profile *profile);
