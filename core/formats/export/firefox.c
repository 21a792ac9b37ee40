/* The Firefox Profiler's processed format, at a version that the viewer upgrades from. */
#include "core/formats/export/export.h"
#include "core/formats/export/firefox_markers.h"
#include "core/formats/export/firefox_spans.h"
#include "core/formats/export/firefox_tables.h"
#include "core/query/select/time_range.h"
#include "core/query/states/wall_events.h"

#include <math.h>
#include <stdio.h>

enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

struct writer {
    const struct export_job *job;
    const struct call_tree *tree;
    struct json_writer json;
    const char *weight_type;
    bool counts_samples;
    double weight_scale;       /* from a stored weight to the viewer's */
    double cpu_scale;          /* from a stored weight to CPU time in nanoseconds, or 0 */
    double interval_ms;        /* between samples */
    struct map first_programs; /* by pid */
    uint32_t first_label;
};

static void writer_free(struct writer *w)
{
    map_free(&w->first_programs);
}

static bool samples_weigh_the_same(const struct call_tree *tree)
{
    const struct samples *samples = &tree->event->samples;
    vec_each(row, &tree->rows)
        if (samples_count_at(samples, *row) != 1 ||
            samples->weight[*row] != samples->weight[tree->rows.items[0]])
            return false;
    return true;
}

/* Cycles are turned into time at the whole recording's mean rate. The viewer could take them as
 * they are, but it would scale the graph to the two samples that lie closest together. */
static double cpu_scale_of(const struct profile *profile, const struct event *event)
{
    if (event->measure != MEASURES_CYCLES)
        return event_weight_ns(profile, event) == 1 ? 1 : 0;
    double cycles = 0, count = 0;
    for (size_t row = 0; row < event->samples.rows; row++) {
        cycles += (double)event->samples.weight[row];
        count += samples_count_at(&event->samples, row);
    }
    double cpu_ns = (double)profile_fact_number(profile, FACT_CPU_TIME_NS, 0);
    if (cpu_ns <= 0 && event->frequency)
        cpu_ns = count * 1e9 / event->frequency;
    return cycles > 0 ? cpu_ns / cycles : 0;
}

/* The viewer knows samples, milliseconds and bytes. A timer's equal samples are its native case,
 * where the interval says what each is worth. */
static void choose_weights(struct writer *w)
{
    const struct call_tree *tree = w->tree;
    double weight_ms = event_weight_ns(tree->profile, tree->event) / 1e6;
    bool timed = weight_ms > 0;
    w->interval_ms = tree->event->frequency ? 1e3 / tree->event->frequency : 1;
    if (timed && !tree->spans.states && tree->total.samples && tree->total.weight > 0)
        w->interval_ms = (double)tree->total.weight / (double)tree->total.samples * weight_ms;
    w->counts_samples = w->job->counts_samples || (timed && profile_counts_samples(tree->profile) &&
                                                   samples_weigh_the_same(tree));
    w->weight_scale = timed ? weight_ms : pow(10, -(double)tree->event->decimals);
    w->cpu_scale = cpu_scale_of(tree->profile, tree->event);
    w->weight_type = w->counts_samples                  ? "samples"
                     : timed                            ? "tracing-ms"
                     : export_has_unit(w->job, "bytes") ? "bytes"
                                                        : "samples";
}

/* What the format cannot say, so that hearth reads the file back as the same event. */
static void write_own_meta(struct writer *w)
{
    const struct call_tree *tree = w->tree;
    const struct event *event = tree->event;
    struct json_writer *json = &w->json;
    bool is_time = event_weight_ns(tree->profile, event) > 0, has_weights = !w->job->counts_samples;
    bool rows_are_samples = profile_counts_samples(tree->profile) && !tree->spans.states;
    vec_each(row, &tree->rows)
        rows_are_samples &= samples_count_at(&event->samples, *row) == 1;
    jw_object(json, "hearth");
    if (has_weights) {
        jw_string(json, "event", profile_string(tree->profile, event->name));
        jw_string(json, "unit",
                  is_time ? UNIT_NANOSECONDS : profile_string(tree->profile, event->unit));
    }
    jw_bool(json, "hasTimes", event->columns & SAMPLE_TIME);
    jw_bool(json, "hasThreads", event->columns & SAMPLE_THREAD);
    jw_bool(json, "hasDurations", has_weights && is_time && event->kind == EVENT_INTERVAL);
    jw_bool(json, "rowsAreSamples", rows_are_samples);
    jw_int(json, "startTimestampNs", profile_clock_origin(tree->profile));
    jw_int(json, "durationNs", profile_fact_number(tree->profile, FACT_DURATION_NS, 0));
    jw_end_object(json);
}

static void write_meta(struct writer *w)
{
    const struct profile *profile = w->tree->profile;
    struct json_writer *json = &w->json;
    jw_object(json, "meta");
    jw_int(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    jw_int(json, "version", GECKO_VERSION);
    jw_string(json, "product", export_title(w->job));
    jw_string(json, "importedFrom", "hearth " HEARTH_VERSION);
    jw_double(json, "interval", w->interval_ms);
    jw_int(json, "startTime", profile_fact_number(profile, FACT_START_UNIX_NS, 0) / NS_PER_MS);
    jw_int(json, "processType", 0);
    jw_int(json, "stackwalk", 1);
    jw_bool(json, "symbolicated", true);
    jw_bool(json, "usesOnlyOneStackType", true);
    jw_bool(json, "sourceCodeIsNotOnSearchfox", true);
    jw_literal(json, "sampleUnits",
               "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    jw_array(json, "initialSelectedThreads");
    jw_int(json, NULL, export_busiest_group(w->job));
    jw_end_array(json);
    firefox_write_categories(json, w->job->tracks.by_group.count > 0);
    firefox_write_marker_schema(w->job, json);
    write_own_meta(w);
    jw_end_object(json);
}

/* Without them, the viewer draws a thread as busy through the gaps between its samples. */
static bool has_cpu_deltas(const struct writer *w)
{
    const struct samples *samples = &w->tree->event->samples;
    return samples->time && w->cpu_scale > 0 && !samples->duration;
}

static void write_samples(struct writer *w, const struct call_group *group)
{
    const struct call_tree *tree = w->tree;
    const struct samples *samples = &tree->event->samples;
    struct json_writer *json = &w->json;
    const uint32_t *rows = tree->rows.items;
    jw_int(json, "length", group->end_row - group->first_row);
    jw_array(json, "stack");
    for (uint32_t i = group->first_row; i < group->end_row; i++)
        jw_int(json, NULL, call_tree_node_of_row(tree, rows[i]) - 1);
    jw_end_array(json);
    jw_array(json, "time");
    for (uint32_t i = group->first_row; i < group->end_row; i++) {
        if (samples->time)
            jw_decimal(json, NULL, samples->time[rows[i]], NS_TO_MS_DECIMALS);
        else
            jw_double(json, NULL, (i - group->first_row) * w->interval_ms);
    }
    jw_end_array(json);
    jw_string(json, "weightType", w->weight_type);
    jw_array(json, "weight");
    for (uint32_t i = group->first_row; i < group->end_row; i++) {
        if (w->counts_samples)
            jw_int(json, NULL, samples_count_at(samples, rows[i]));
        else
            jw_double(json, NULL, (double)samples->weight[rows[i]] * w->weight_scale);
    }
    jw_end_array(json);
    if (has_cpu_deltas(w)) {
        jw_array(json, "threadCPUDelta");
        for (uint32_t i = group->first_row; i < group->end_row; i++)
            jw_double(json, NULL, round((double)samples->weight[rows[i]] * w->cpu_scale));
        jw_end_array(json);
    }
}

/* The viewer needs ids to differ, so a program that an exec began gets a suffix on them. */
static bool write_ids(struct writer *w, const struct group_key *key)
{
    if (map_get(&w->first_programs, key->pid) == MAP_ABSENT &&
        !map_put(&w->first_programs, key->pid, key->program))
        return false;
    char suffix[16] = "", id[32];
    if (map_get(&w->first_programs, key->pid) != key->program)
        snprintf(suffix, sizeof suffix, ".%u", key->program);
    snprintf(id, sizeof id, "%u%s", key->pid, suffix);
    jw_string(&w->json, "pid", id);
    snprintf(id, sizeof id, "%u%s", key->tid, suffix);
    (suffix[0] ? jw_string : jw_literal)(&w->json, "tid", id);
    return true;
}

static bool write_thread(struct writer *w, const struct call_group *group)
{
    const struct profile *profile = w->tree->profile;
    struct json_writer *json = &w->json;
    const char *title = group->latest_thread ? NULL : export_title(w->job);
    jw_object(json, NULL);
    jw_string(json, "name", title ? title : group_thread_name(profile, group));
    jw_string(json, "processName", title ? title : group_program_name(profile, group));
    jw_bool(json, "isMainThread", group->key.pid == group->key.tid);
    if (!write_ids(w, &group->key))
        return false;
    jw_string(json, "processType", "default");
    jw_int(json, "processStartupTime", 0);
    jw_literal(json, "processShutdownTime", "null");
    jw_int(json, "registerTime", 0);
    jw_literal(json, "unregisterTime", "null");
    jw_literal(json, "pausedRanges", "[]");
    jw_object(json, "samples");
    if (!w->tree->spans.states)
        write_samples(w, group);
    else if (!firefox_write_spans(w->job, group, json))
        return false;
    jw_end_object(json);
    firefox_write_markers(w->job, (size_t)(group - w->tree->groups.items), w->first_label, json);
    jw_end_object(json);
    return true;
}

static bool write_firefox(const struct export_job *job, struct sink *out)
{
    SCOPED(writer_free) struct writer w = { job, &job->tree, { .sink = out } };
    choose_weights(&w);
    jw_object(&w.json, NULL);
    write_meta(&w);
    if (!firefox_write_tables(w.tree, &w.json, &w.first_label))
        return false;
    jw_array(&w.json, "threads");
    vec_each(group, &w.tree->groups)
        if (!write_thread(&w, group))
            return false;
    jw_end_array(&w.json);
    jw_end_object(&w.json);
    return true;
}

static void measure_samples(const struct writer *w, struct size_by_time *size)
{
    /* A scaled weight has the stored one's digits, and a point and zeros or an exponent. */
    enum { SCALING_BYTES = 5, MADE_UP_TIME_BYTES = 17 };
    const struct samples *samples = &w->tree->event->samples;
    uint64_t stack_bytes = json_number_size((double)w->tree->nodes.count);
    vec_each(row, &w->tree->rows) {
        int64_t time = samples->time ? samples->time[*row] : 0;
        double weight = (double)samples->weight[*row];
        uint64_t bytes =
            stack_bytes + (samples->time ? firefox_time_size(time) : MADE_UP_TIME_BYTES);
        bytes += w->counts_samples ? json_number_size(samples_count_at(samples, *row))
                                   : json_number_size(weight) + SCALING_BYTES;
        bytes += has_cpu_deltas(w) ? json_number_size(round(weight * w->cpu_scale)) : 0;
        size_by_time_add(size, time, bytes);
    }
}

static void measure_thread(const struct export_job *job, size_t index, struct size_by_time *size)
{
    enum { THREAD_BYTES = 600 };
    const struct call_tree *tree = &job->tree;
    const struct call_group *group = &tree->groups.items[index];
    uint64_t names = group->latest_thread
                         ? json_size_bound(group_thread_name(tree->profile, group)) +
                               json_size_bound(group_program_name(tree->profile, group))
                         : 2 * json_size_bound(export_title(job));
    size_by_time_add(size, export_group_start(job, index), THREAD_BYTES + names);
    firefox_measure_markers(job, index, size);
}

/* The viewer unpacks the file, so the limit is on the JSON. */
static bool check_size(struct export_job *job, const struct profile *profile, struct error *err)
{
    (void)profile;
    enum { META_BYTES = 2600 }; /* with the keys of the tables */
    const struct call_tree *tree = &job->tree;
    SCOPED(size_by_time_free) struct size_by_time size = { 0 };
    if (!size_by_time_begin(&size, tree, &job->selection, job->max_bytes) ||
        !firefox_measure_tables(tree, &size))
        return error_no_memory(err);
    size_by_time_add(&size, 0, META_BYTES + json_size_bound(export_title(job)));
    for (size_t i = 0; i < tree->groups.count; i++)
        measure_thread(job, i, &size);
    if (tree->spans.states) {
        firefox_measure_spans(tree, &size);
    } else {
        struct writer w = { job, tree };
        choose_weights(&w);
        measure_samples(&w, &size);
    }
    return size_by_time_check(&size, "the Firefox Profiler", err);
}

const struct exporter firefox_exporter = {
    .name = "firefox",
    .prepare = check_size,
    .write = write_firefox,
    .suffix = ".firefox.json.gz",
    .media_type = "application/gzip",
    .gzipped = true,
    .detail = CALLS_BY_LINE,
    .grouping = GROUP_BY_THREAD,
    .in_time_order = true,
    .carries_states = true,
};
