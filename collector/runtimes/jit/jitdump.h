/* jit-PID.dump: perf's binary log of JIT code, with times, moves and source lines. */
#pragma once

#include "collector/runtimes/jit/parser.h"

extern const struct jit_format jitdump_format;

/* A runtime maps its jitdump as executable only to announce it to profilers. */
bool is_jitdump_path(const char *path);
