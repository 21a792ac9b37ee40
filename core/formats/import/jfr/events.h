/* Turns the events of a recording's chunks into samples. */
#pragma once

#include "core/formats/import/jfr/constants.h"

/* In the order in which the profile lists its events. */
enum jfr_measure {
    JFR_CPU_TIME,
    JFR_COUNTER,
    JFR_EXECUTION,
    JFR_WALL_TIME,
    JFR_NATIVE,
    JFR_ALLOCATED_BYTES,
    JFR_ALLOCATED_OBJECTS,
    JFR_LIVE_BYTES,
    JFR_MEASURES,
};

/* async-profiler's settings, which only its first chunk has. An interval of 0 is the default. */
struct jfr_settings {
    string_id event;
    int64_t interval, wall_interval;
    bool has_wall;
};

/* Set `maker.builder`, and zero the rest. */
struct jfr_events {
    struct jfr_maker maker;
    struct jfr_settings settings;
    struct map event_by_name;
    VEC(enum jfr_measure) measures; /* by event */
    string_id command;
};

/* Converts a chunk's ticks. */
struct jfr_clock {
    int64_t start_ns, start_ticks; /* start_ns counts from the file's first chunk */
    long double ns_per_tick;
};

void jfr_events_free(struct jfr_events *events);

/* The chunk is open. In a truncated one, events whose stack is missing are left out. */
bool jfr_add_events(struct jfr_events *events, struct jfr_chunk *chunk,
                    const struct jfr_clock *clock, struct error *err) MUST_CHECK;
/* Puts the profile's events in order, and adds an empty one if there is none. */
bool jfr_finish_events(struct jfr_events *events, struct error *err) MUST_CHECK;
