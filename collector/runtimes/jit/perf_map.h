/* /tmp/perf-PID.map: a line of "START SIZE NAME" for each block of JIT code, without times. */
#pragma once

#include "collector/runtimes/jit/parser.h"

#define PERF_MAP_PATH "/tmp/perf-%u.map"

extern const struct jit_format perf_map_format;
