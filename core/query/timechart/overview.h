/* A timechart as one SVG picture, which holds the lanes that matter most. */
#pragma once

#include "core/query/timechart/lanes.h"

enum { OVERVIEW_MOST_BYTES = 1000000, OVERVIEW_MOST_THREADS = 500, OVERVIEW_MOST_CPUS = 64 };
enum { OVERVIEW_LEAST_WIDTH = 600, OVERVIEW_MOST_WIDTH = 10000 };

/* Fills an empty buffer with fewer than OVERVIEW_MOST_BYTES, by as wide columns as that takes. The
 * lanes must list no more threads and CPUs than the limits above. False when memory runs out.
 */
bool overview_draw(const struct lanes *lanes, uint32_t width, struct buffer *svg) MUST_CHECK;
