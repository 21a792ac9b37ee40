#include "core/formats/export/trace_events.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NS_TO_US_DECIMALS = 3 };

/* Chrome's DevTools works out a slice's end as begin + (end - begin), in doubles. If that comes out
 * one bit too high, the next slice seems to cross this one and is dropped. The sum can only be off
 * by half a bit before it is rounded, and such a tie is rounded to even, so it is exact for every
 * end whose last bit is 0. */
static void write_time(struct json_writer *json, int64_t ns)
{
    double us = (double)ns / 1000;
    uint64_t bits;
    memcpy(&bits, &us, sizeof bits);
    bool is_odd = bits & 1, is_exact = ns < INT64_C(1) << 53;
    if (!is_odd && is_exact) {
        jw_decimal(json, "ts", ns, NS_TO_US_DECIMALS);
        return;
    }
    char text[32];
    snprintf(text, sizeof text, "%.17g", is_odd ? nextafter(us, INFINITY) : us);
    jw_literal(json, "ts", text);
}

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
    write_time(json, time);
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
