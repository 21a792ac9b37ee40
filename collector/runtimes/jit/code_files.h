/* Finds and reads a process's perf map and jitdump, and reports what they did not name. */
#pragma once

#include "collector/records/record.h"
#include "collector/runtimes/jit/code.h"

/* Whether a process maps this file only to announce names for its JIT code. It contains no code. */
bool is_jit_announcement(const char *path);
/* Opens the file of such a mapping, unless the process already has one. */
void jit_code_open_announced(struct jit_code *jit, const struct mapping_record *mapping);

/* Reads what has been written since the last call. */
void jit_code_read_files(struct jit_code *jit);
/* Adds facts and notices about what has been named so far. */
void jit_code_report(struct jit_code *jit);
/* After an exit or an exec, or at the end of the recording: reads the files for the last time,
 * closes them, and reports. */
void jit_code_end(struct jit_code *jit);
