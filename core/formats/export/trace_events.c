#include "core/formats/export/trace_events.h"

void trace_begin_event(struct json_writer *json, const char *phase, struct trace_track track)
{
    jw_object(json, NULL);
    jw_string(json, "ph", phase);
    jw_int(json, "pid", track.pid);
    jw_int(json, "tid", track.tid);
}

void trace_begin_timed(struct json_writer *json, const char *phase, struct trace_track track,
                       int64_t time, const char *name, const char *category)
{
    trace_begin_event(json, phase, track);
    jw_decimal(json, "ts", time, NS_TO_US_DECIMALS);
    jw_string(json, "name", name);
    jw_string(json, "cat", category);
}

void trace_end_event(struct json_writer *json)
{
    jw_end_object(json);
    sink_char(json->sink, '\n');
}

void trace_write_name(struct json_writer *json, struct trace_track track, const char *of_what,
                      const char *name)
{
    trace_begin_event(json, "M", track);
    jw_string(json, "name", of_what);
    jw_object(json, "args");
    jw_string(json, "name", name);
    jw_end_object(json);
    trace_end_event(json);
}
