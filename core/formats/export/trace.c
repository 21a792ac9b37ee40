/* Chrome's trace events, for Perfetto: each thread's flame chart, with a slice for every run of
 * samples that a function stays on the stack for. Slices are pairs of begin and end events. */
#include "core/formats/export/export.h"
#include "core/formats/export/trace_events.h"
#include "core/formats/export/trace_states.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/time/chart_boxes.h"

#include <stdio.h>

enum { UNTIMED_SAMPLE_NS = 1000000 };
/* What the two events of a slice take beside their names, at most in all but odd profiles. */
enum { SLICE_BYTES = 220, STATE_SLICE_BYTES = 260, THREAD_BYTES = 700 };

struct slice {
    uint32_t node;
    size_t number; /* within its thread */
};

struct writer {
    const struct export_job *job;
    const struct call_tree *tree;
    struct json_writer json;
    const struct call_group *group;
    /* A slice begins with what it will hold, so each thread is swept twice. */
    bool is_counting;
    bool is_wall_time, is_off_cpu;
    VEC(struct amount) amounts; /* by slice; what its callees hold is added when they end */
    size_t begun;
    VEC(struct slice) open;
    u32_vec fresh;
    struct chart chart;
    struct map named_pids;
    /* To measure the trace instead of writing it: */
    struct size_by_time *size;
    u64_vec slice_bytes; /* by function; 0 until it is known */
    bool is_stopped;     /* the rest of the thread does not fit, or cannot be written */
};

static void writer_free(struct writer *w)
{
    vec_free(&w->amounts);
    vec_free(&w->open);
    vec_free(&w->fresh);
    chart_free(&w->chart);
    map_free(&w->named_pids);
    vec_free(&w->slice_bytes);
}

static struct trace_track own_track(const struct writer *w)
{
    return (struct trace_track){ w->group->key.pid, w->group->key.tid };
}

static bool write_names(struct writer *w)
{
    const struct profile *profile = w->tree->profile;
    const struct thread *thread = &profile->threads.items[w->group->latest_thread];
    const char *name = profile_string(profile, profile->processes.items[thread->process].name);
    char label[300];
    snprintf(label, sizeof label, "%.200s%s", name[0] ? name : export_title(w->job),
             w->tree->event->columns & SAMPLE_TIME ? ""
                                                   : " (no times: stacks are laid end to end)");
    if (map_get(&w->named_pids, w->group->key.pid) == MAP_ABSENT)
        trace_write_name(&w->json, own_track(w), "process_name", label);
    trace_write_name(&w->json, own_track(w), "thread_name",
                     thread->name ? profile_string(profile, thread->name) : "samples");
    return map_put(&w->named_pids, w->group->key.pid, 0);
}

static const char *category_of(const struct profile *profile, const struct function *function)
{
    string_id module = profile->modules.items[function->module].name;
    return module ? profile_string(profile, module) : "hearth";
}

static void write_slice_edge(struct writer *w, const char *phase, uint32_t node, int64_t time)
{
    const struct profile *profile = w->tree->profile;
    const struct function *function =
        &profile->functions.items[w->tree->nodes.items[node].function];
    trace_begin_timed(&w->json, phase, own_track(w), time, profile_string(profile, function->name),
                      category_of(profile, function));
    w->is_stopped = w->json.sink->failure != 0;
}

static void measure_slice(struct writer *w, uint32_t node, int64_t time)
{
    const struct profile *profile = w->tree->profile;
    function_id id = w->tree->nodes.items[node].function;
    const struct function *function = &profile->functions.items[id];
    uint64_t *bytes = &w->slice_bytes.items[id];
    if (!*bytes)
        *bytes = SLICE_BYTES + 2 * (json_size_bound(profile_string(profile, function->name)) +
                                    json_size_bound(category_of(profile, function)));
    w->is_stopped = !size_by_time_add(w->size, time, *bytes);
}

static bool begin_slice(struct writer *w, uint32_t node, int64_t time)
{
    if (!vec_push(&w->open, (struct slice){ node, w->begun++ }))
        return false;
    if (w->size)
        measure_slice(w, node, time);
    if (w->is_counting)
        return vec_push(&w->amounts, (struct amount){ 0 });
    struct amount held = w->amounts.items[w->begun - 1];
    write_slice_edge(w, "B", node, time);
    jw_object(&w->json, "args");
    if (w->tree->spans.states)
        jw_int(&w->json, "waiting", held.waiting);
    if (!w->is_wall_time && profile_counts_samples(w->tree->profile))
        jw_int(&w->json, w->is_off_cpu ? "waits" : "samples", held.samples);
    jw_decimal(&w->json, "weight", held.weight, w->tree->event->decimals);
    jw_end_object(&w->json);
    trace_end_event(&w->json);
    return true;
}

static void count_in_innermost(struct writer *w, struct amount amount)
{
    if (w->is_counting && w->open.count)
        amount_add(&w->amounts.items[vec_last(&w->open).number], amount);
}

/* Ends the slices that the node is not within; all of them for the root. */
static void end_slices(struct writer *w, uint32_t node, int64_t time)
{
    while (w->open.count) {
        struct slice slice = vec_last(&w->open);
        if (node >= slice.node && node < w->tree->nodes.items[slice.node].end)
            return;
        w->open.count--;
        count_in_innermost(w, w->amounts.items[slice.number]);
        if (w->is_counting)
            continue;
        write_slice_edge(w, "E", slice.node, time);
        trace_end_event(&w->json);
    }
}

static bool take_sample(struct writer *w, uint32_t row, int64_t time)
{
    const struct call_node *nodes = w->tree->nodes.items;
    uint32_t leaf = call_tree_node_of_row(w->tree, row);
    end_slices(w, leaf, time);
    for (uint32_t node = leaf; nodes[node].depth > w->open.count; node = nodes[node].parent)
        if (!vec_push(&w->fresh, node))
            return false;
    while (w->fresh.count)
        if (!begin_slice(w, w->fresh.items[--w->fresh.count], time))
            return false;
    count_in_innermost(w, spans_amount(&w->tree->spans, row));
    return true;
}

static bool sweep_timed(struct writer *w)
{
    struct chart *chart = &w->chart;
    chart->samples.count = 0;
    for (uint32_t i = w->group->first_row; i < w->group->end_row; i++) {
        uint32_t row = w->tree->rows.items[i];
        if (!vec_push(&chart->samples, (struct chart_sample){ row_start(chart->timed, row), row }))
            return false;
    }
    chart_sort_samples(chart);
    int64_t end = 0;
    for (size_t i = 0; i < chart->samples.count && !w->is_stopped; i++) {
        const struct chart_sample *sample = &chart->samples.items[i];
        if (sample->start != end)
            end_slices(w, 0, end);
        if (!take_sample(w, sample->row, sample->start))
            return false;
        end = chart_sample_end(chart, i);
    }
    end_slices(w, 0, end);
    return true;
}

/* Unless weights are nanoseconds, the whole takes a millisecond for each sample. */
static bool sweep_untimed(struct writer *w)
{
    const struct call_tree *tree = w->tree;
    double whole = (double)export_value(w->job, tree->total), done = 0;
    double scale = !w->job->counts_samples && w->job->timed.unit_ns > 0
                       ? w->job->timed.unit_ns
                       : (double)MAX(tree->total.samples, 1) * UNTIMED_SAMPLE_NS / MAX(whole, 1);
    int64_t time = 0;
    for (uint32_t i = w->group->first_row; i < w->group->end_row && !w->is_stopped; i++) {
        uint32_t row = tree->rows.items[i];
        if (!take_sample(w, row, time))
            return false;
        done += (double)export_value(w->job, spans_amount(&tree->spans, row));
        time = (int64_t)MIN(done * scale, (double)LATEST_TIME);
    }
    end_slices(w, 0, time);
    return true;
}

static bool sweep(struct writer *w, bool is_counting)
{
    w->is_counting = is_counting;
    w->is_stopped = !w->size && w->json.sink->failure;
    w->begun = 0;
    w->amounts.count = is_counting ? 0 : w->amounts.count;
    return (w->tree->event->samples.time ? sweep_timed : sweep_untimed)(w);
}

static bool write_trace(const struct export_job *job, struct sink *out)
{
    const struct call_tree *tree = &job->tree;
    SCOPED(writer_free)
    struct writer w = { job, tree, { .sink = out }, .chart.timed = &job->timed };
    w.is_wall_time = event_is_wall_time(tree->profile, tree->event);
    w.is_off_cpu = event_is_off_cpu(tree->profile, tree->event);
    jw_object(&w.json, NULL);
    jw_array(&w.json, "traceEvents");
    vec_each(group, &tree->groups) {
        w.group = group;
        if (!write_names(&w) || !sweep(&w, true) || !sweep(&w, false))
            return false;
    }
    if (!trace_write_states(job, &w.json))
        return false;
    jw_end_array(&w.json);
    jw_string(&w.json, "displayTimeUnit", "ms");
    jw_object(&w.json, "otherData");
    jw_string(&w.json, "version", "hearth " HEARTH_VERSION);
    jw_string(&w.json, "command", export_title(job));
    jw_string(&w.json, "event", profile_string(tree->profile, tree->event->name));
    jw_string(&w.json, "unit", profile_string(tree->profile, tree->event->unit));
    jw_end_object(&w.json);
    jw_end_object(&w.json);
    sink_char(out, '\n');
    return true;
}

/* A running thread has a second slice on its CPU's track, and a wake-up is about as long. */
static void measure_states(struct size_by_time *size, struct state_track track)
{
    vec_each(interval, &track.intervals)
        size_by_time_add(size, interval->time,
                         interval->kind == THREAD_RUNNING ? 2 * STATE_SLICE_BYTES
                                                          : STATE_SLICE_BYTES);
    vec_each(wakeup, &track.wakeups)
        size_by_time_add(size, wakeup->time, STATE_SLICE_BYTES);
}

static bool check_size(const struct export_job *job, struct error *err)
{
    const struct call_tree *tree = &job->tree;
    SCOPED(size_by_time_free) struct size_by_time size = { 0 };
    SCOPED(writer_free) struct writer w = { job, tree, .chart.timed = &job->timed, .size = &size };
    if (!size_by_time_begin(&size, tree, &job->selection, job->max_bytes) ||
        !vec_resize(&w.slice_bytes, tree->profile->functions.count))
        return error_no_memory(err);
    for (size_t i = 0; i < tree->groups.count; i++) {
        w.group = &tree->groups.items[i];
        size_by_time_add(&size, export_group_start(job, i), THREAD_BYTES);
        if (!sweep(&w, true))
            return error_no_memory(err);
        measure_states(&size, state_track_of(&job->tracks, i));
    }
    return size_by_time_check(&size, "Perfetto and Chrome", err);
}

static bool prepare_trace(struct export_job *job, const struct profile *profile, struct error *err)
{
    return timed_rows_select(&job->timed, profile, &job->selection, "a trace", err) &&
           check_size(job, err);
}

const struct exporter trace_exporter = {
    .name = "trace",
    .prepare = prepare_trace,
    .write = write_trace,
    .suffix = ".trace.json",
    .media_type = "application/json",
    .detail = CALLS_BY_FUNCTION,
    .grouping = GROUP_BY_PID | GROUP_BY_TID,
    .carries_states = true,
    .draws_widths = true,
};
