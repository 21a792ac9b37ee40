/* Thread states in a trace: a track beside each thread's own, a track for each CPU, and a flow for
 * each wake-up. */
#pragma once

#include "core/formats/export/export.h"

/* Into the open array of events. False when memory runs out. */
bool trace_write_states(const struct export_job *job, struct json_writer *json) MUST_CHECK;
