#include "core/formats/export/trace_states.h"

#include "core/formats/export/trace_events.h"
#include "core/query/states/intervals.h"
#include "core/query/states/wall_events.h"

#include <stdio.h>

/* The format has only threads for tracks, so these get ids that no thread of Linux has. */
enum { STATE_TID_BASE = 1000000000, CPUS_PID = 2000000000 };

static struct trace_track track_of_states(const struct export_job *job, size_t group)
{
    const struct group_key *key = &job->tree.groups.items[group].key;
    return (struct trace_track){ key->pid, (int64_t)key->tid + STATE_TID_BASE };
}

static void write_slice(struct json_writer *json, struct trace_track track, const char *name,
                        const struct thread_state *interval)
{
    trace_begin_timed(json, "B", track, interval->time, name, "sched");
    jw_object(json, "args");
    jw_int(json, "cpu", interval->cpu);
    jw_end_object(json);
    trace_end_event(json);
    trace_begin_timed(json, "E", track, interval_end(interval), name, "sched");
    trace_end_event(json);
}

static void write_thread(const struct export_job *job, struct json_writer *json, size_t group)
{
    struct state_track states = state_track_of(&job->tracks, group);
    const struct call_group *own = &job->tree.groups.items[group];
    char name[200];
    snprintf(name, sizeof name, "%.128s %u: state", group_thread_name(job->tree.profile, own),
             own->key.tid);
    if (states.intervals.count)
        trace_write_name(json, track_of_states(job, group), "thread_name", name);
    vec_each(interval, &states.intervals)
        write_slice(json, track_of_states(job, group), thread_state_label(interval->kind),
                    interval);
}

static int compare_runs(const void *left, const void *right)
{
    const struct thread_state *a = left, *b = right;
    int order = a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->time, b->time);
    return order ? order : COMPARE(a->thread, b->thread);
}

static bool write_cpus(const struct export_job *job, struct json_writer *json)
{
    SCOPED(vec_release) VEC(struct thread_state) runs = { 0 };
    vec_each(track, &job->tracks.by_group)
        vec_each(interval, &track->intervals)
            if (interval->kind == THREAD_RUNNING && !vec_push(&runs, *interval))
                return false;
    vec_sort(&runs, compare_runs);
    if (runs.count)
        trace_write_name(json, (struct trace_track){ CPUS_PID, CPUS_PID }, "process_name", "CPUs");
    vec_each(run, &runs) {
        struct trace_track track = { CPUS_PID, (int64_t)CPUS_PID + 1 + run->cpu };
        if (run == runs.items || run[-1].cpu != run->cpu) {
            char name[32];
            snprintf(name, sizeof name, "CPU %u", run->cpu);
            trace_write_name(json, track, "thread_name", name);
        }
        /* Slices of a track must not cross, as those of merged recordings of one CPU may. */
        if (run + 1 < runs.items + runs.count && run[1].cpu == run->cpu)
            run->duration = MIN(run->duration, run[1].time - run->time);
        write_slice(json, track, thread_label(job->tree.profile, run->thread).text, run);
    }
    return true;
}

/* The interval that holds the time, or else the next; NULL if there is none. */
static const struct thread_state *interval_from(const struct state_track *track, int64_t time)
{
    size_t at = vec_upper_bound(&track->intervals, time, (uint64_t)time);
    at -= at && interval_end(&track->intervals.items[at - 1]) > time;
    return at < track->intervals.count ? &track->intervals.items[at] : NULL;
}

static void write_flow_end(struct json_writer *json, const char *phase, struct trace_track track,
                           int64_t time, int64_t id)
{
    trace_begin_timed(json, phase, track, time, "wake-up", "sched");
    jw_int(json, "id", id);
    if (phase[0] == 'f')
        jw_string(json, "bp", "e"); /* the slice around it, and not the next */
    trace_end_event(json);
}

/* From the waker's slice to the one in which the woken thread runs. Both must be in the trace. */
static void write_flow(const struct export_job *job, struct json_writer *json,
                       const struct wakeup *wakeup, int64_t *flows)
{
    uint32_t from = job->tracks.group_of_thread.items[wakeup->waker];
    uint32_t to = job->tracks.group_of_thread.items[wakeup->woken];
    if (!wakeup->waker || from == MAP_ABSENT)
        return;
    const struct state_track *woken = &job->tracks.by_group.items[to];
    const struct thread_state *cause =
        interval_from(&job->tracks.by_group.items[from], wakeup->time);
    const struct thread_state *effect = interval_from(woken, wakeup->time);
    if (!cause || cause->time > wakeup->time || !effect || effect->time > wakeup->time)
        return;
    if (effect->kind == THREAD_RUNNABLE && effect != &vec_last(&woken->intervals) &&
        effect[1].time == interval_end(effect))
        effect++;
    write_flow_end(json, "s", track_of_states(job, from), wakeup->time, ++*flows);
    write_flow_end(json, "f", track_of_states(job, to), MAX(effect->time, wakeup->time), *flows);
}

bool trace_write_states(const struct export_job *job, struct json_writer *json)
{
    for (size_t group = 0; group < job->tracks.by_group.count && !json->sink->failure; group++)
        write_thread(job, json, group);
    if (!write_cpus(job, json))
        return false;
    /* Last, since a reader keeps the order of events at one time, and a flow needs its slice. */
    int64_t flows = 0;
    vec_each(track, &job->tracks.by_group)
        vec_each(wakeup, &track->wakeups)
            write_flow(job, json, wakeup, &flows);
    return true;
}
