/* A timechart as one SVG picture, with the most important tracks. */
#pragma once

#include "core/query/views/timechart/tracks.h"

enum { OVERVIEW_MAX_BYTES = 1000000, OVERVIEW_MAX_THREADS = 500, OVERVIEW_MAX_CPUS = 64 };
enum { OVERVIEW_MIN_WIDTH = 600, OVERVIEW_MAX_WIDTH = 10000 };

/* Fills an empty buffer, widening the columns until the picture is under OVERVIEW_MAX_BYTES.
 * `tracks` must list no more threads and CPUs than the limits above. Returns false if memory runs
 * out. */
bool overview_draw(const struct sched_tracks *tracks, uint32_t width, struct buffer *svg)
    MUST_CHECK;
