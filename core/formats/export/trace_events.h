/* The parts of Chrome's trace events. */
#pragma once

#include "core/base/json_writer.h"

struct trace_track {
    int64_t pid, tid;
};

void trace_begin_event(struct json_writer *json, const char *phase, struct trace_track track);
/* The same, with the members that a slice's edge or a flow's has. */
void trace_begin_timed(struct json_writer *json, const char *phase, struct trace_track track,
                       int64_t time, const char *name, const char *category);
void trace_end_event(struct json_writer *json);
/* `of_what` is process_name or thread_name. */
void trace_write_name(struct json_writer *json, struct trace_track track, const char *of_what,
                      const char *name);
