#include "core/formats/export/firefox_markers.h"

#include "core/formats/export/firefox_tables.h"

enum { PHASE_INSTANT = 0, PHASE_INTERVAL = 1 };

void firefox_write_marker_schema(const struct export_job *job, struct json_writer *json)
{
    static const char schema[] =
        "[{\"name\":\"ThreadState\",\"display\":[\"marker-chart\",\"marker-table\"],"
        "\"tableLabel\":\"CPU {marker.data.cpu}\","
        "\"fields\":[{\"key\":\"cpu\",\"label\":\"CPU\",\"format\":\"integer\"}]},"
        "{\"name\":\"Wakeup\",\"display\":[\"marker-chart\",\"marker-table\"],"
        "\"tableLabel\":\"by {marker.data.waker}\","
        "\"fields\":[{\"key\":\"waker\",\"label\":\"Woken by\",\"format\":\"string\"}]}]";
    jw_literal(json, "markerSchema", job->tracks.by_group.count ? schema : "[]");
}

static uint32_t label_of(const struct thread_state *interval)
{
    return interval->kind && interval->kind < THREAD_UNKNOWN ? interval->kind : THREAD_UNKNOWN;
}

static void write_state_data(const struct call_tree *tree, const struct thread_state *interval,
                             struct json_writer *json)
{
    /* Only the stacks of the exported event are in the file. */
    uint32_t node = interval->stack ? tree->node_of_stack.items[interval->stack] : 0;
    jw_object(json, NULL);
    jw_string(json, "type", "ThreadState");
    jw_int(json, "cpu", interval->cpu);
    if (node) {
        jw_object(json, "cause");
        jw_decimal(json, "time", interval->time, NS_TO_MS_DECIMALS);
        jw_int(json, "stack", node - 1);
        jw_end_object(json);
    }
    jw_end_object(json);
}

static void write_wakeup_data(const struct profile *profile, const struct wakeup *wakeup,
                              struct json_writer *json)
{
    jw_object(json, NULL);
    jw_string(json, "type", "Wakeup");
    jw_string(json, "waker", thread_label(profile, wakeup->waker).text);
    jw_end_object(json);
}

void firefox_write_markers(const struct export_job *job, size_t group, uint32_t first_label,
                           struct json_writer *json)
{
    struct state_track track = state_track_of(&job->tracks, group);
#define COLUMN(key, for_interval, for_wakeup) \
    do {                                      \
        jw_array(json, key);                  \
        vec_each(interval, &track.intervals)  \
            for_interval;                     \
        vec_each(wakeup, &track.wakeups)      \
            for_wakeup;                       \
        jw_end_array(json);                   \
    } while (0)
    jw_object(json, "markers");
    jw_int(json, "length", (int64_t)(track.intervals.count + track.wakeups.count));
    COLUMN("name", jw_int(json, NULL, first_label + label_of(interval)),
           jw_int(json, NULL, first_label + LABEL_WAKEUP));
    COLUMN("startTime", jw_decimal(json, NULL, interval->time, NS_TO_MS_DECIMALS),
           jw_decimal(json, NULL, wakeup->time, NS_TO_MS_DECIMALS));
    COLUMN("endTime",
           jw_decimal(json, NULL, interval->time + interval->duration, NS_TO_MS_DECIMALS),
           jw_literal(json, NULL, "null"));
    COLUMN("phase", jw_int(json, NULL, PHASE_INTERVAL), jw_int(json, NULL, PHASE_INSTANT));
    COLUMN("category", jw_int(json, NULL, firefox_state_category(label_of(interval))),
           jw_int(json, NULL, firefox_state_category(THREAD_RUNNABLE)));
    COLUMN("data", write_state_data(&job->tree, interval, json),
           write_wakeup_data(job->tree.profile, wakeup, json));
    jw_end_object(json);
}

void firefox_measure_markers(const struct export_job *job, size_t group, struct size_by_time *size)
{
    enum { STATE_BYTES = 78, CAUSE_BYTES = 50, WAKEUP_BYTES = 60 };
    struct state_track track = state_track_of(&job->tracks, group);
    vec_each(interval, &track.intervals)
        size_by_time_add(size, interval->time, STATE_BYTES + (interval->stack ? CAUSE_BYTES : 0));
    vec_each(wakeup, &track.wakeups) {
        struct thread_label waker = thread_label(job->tree.profile, wakeup->waker);
        size_by_time_add(size, wakeup->time, WAKEUP_BYTES + json_size_bound(waker.text));
    }
}
