/* speedscope's own format: one sampled profile for each thread, in the order of time. */
#include "core/formats/export/export.h"

#include <stdio.h>

struct writer {
    const struct export_job *job;
    const struct call_tree *tree;
    struct json_writer json;
    uint32_t *frame_plus_one; /* by function */
    u32_vec path;
};

static void writer_free(struct writer *w)
{
    free(w->frame_plus_one);
    vec_free(&w->path);
}

static void write_frames(struct writer *w)
{
    const struct profile *profile = w->tree->profile;
    uint32_t count = 0;
    jw_object(&w->json, "shared");
    jw_array(&w->json, "frames");
    for (size_t id = 1; id < w->tree->nodes.count; id++) {
        const struct frame *frame = &profile->frames.items[w->tree->nodes.items[id].frame];
        if (w->frame_plus_one[frame->function])
            continue;
        w->frame_plus_one[frame->function] = ++count;
        jw_object(&w->json, NULL);
        jw_string(&w->json, "name",
                  profile_string(profile, profile->functions.items[frame->function].name));
        if (frame->file)
            jw_string(&w->json, "file", profile_string(profile, frame->file));
        if (frame->file && frame->declaration_line)
            jw_int(&w->json, "line", frame->declaration_line);
        jw_end_object(&w->json);
    }
    jw_end_array(&w->json);
    jw_end_object(&w->json);
}

/* The next samples in a row that have one stack, which speedscope would join anyway. */
static struct node_sum take_run(const struct call_tree *tree, uint32_t *next, uint32_t end)
{
    struct node_sum run = { call_tree_node_of_row(tree, tree->rows.items[*next]) };
    for (; *next < end && call_tree_node_of_row(tree, tree->rows.items[*next]) == run.node; ++*next)
        amount_add(&run.amount, spans_amount(&tree->spans, tree->rows.items[*next]));
    return run;
}

static bool write_samples(struct writer *w, const struct call_group *group)
{
    jw_array(&w->json, "samples");
    for (uint32_t next = group->first_row; next < group->end_row && !w->json.sink->failure;) {
        if (!call_tree_path(w->tree, take_run(w->tree, &next, group->end_row).node, &w->path))
            return false;
        jw_array(&w->json, NULL);
        vec_each(node, &w->path)
            jw_int(&w->json, NULL, w->frame_plus_one[w->tree->nodes.items[*node].function] - 1);
        jw_end_array(&w->json);
    }
    jw_end_array(&w->json);
    jw_array(&w->json, "weights");
    for (uint32_t next = group->first_row; next < group->end_row;)
        jw_decimal(&w->json, NULL,
                   export_value(w->job, take_run(w->tree, &next, group->end_row).amount),
                   export_decimals(w->job));
    jw_end_array(&w->json);
    return true;
}

static const char *unit_of(const struct export_job *job)
{
    static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds", "seconds",
                                         "bytes" };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (export_has_unit(job, units[i]))
            return units[i];
    return "none";
}

static bool write_thread(struct writer *w, const struct call_group *group)
{
    char name[200];
    snprintf(name, sizeof name, "%.128s (pid %u, tid %u)",
             group_thread_name(w->tree->profile, group), group->key.pid, group->key.tid);
    jw_object(&w->json, NULL);
    jw_string(&w->json, "type", "sampled");
    jw_string(&w->json, "name", group->latest_thread ? name : export_title(w->job));
    jw_string(&w->json, "unit", unit_of(w->job));
    jw_int(&w->json, "startValue", 0);
    jw_decimal(&w->json, "endValue", export_value(w->job, group->total), export_decimals(w->job));
    if (!write_samples(w, group))
        return false;
    jw_end_object(&w->json);
    return true;
}

static bool write_speedscope(const struct export_job *job, struct sink *out)
{
    const struct call_tree *tree = &job->tree;
    SCOPED(writer_free) struct writer w = { job, tree, { .sink = out } };
    w.frame_plus_one = calloc(tree->profile->functions.count, sizeof *w.frame_plus_one);
    if (!w.frame_plus_one)
        return false;
    jw_object(&w.json, NULL);
    jw_string(&w.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    jw_string(&w.json, "exporter", "hearth@" HEARTH_VERSION);
    jw_string(&w.json, "name", export_title(job));
    jw_int(&w.json, "activeProfileIndex", export_busiest_group(job));
    write_frames(&w);
    jw_array(&w.json, "profiles");
    vec_each(group, &tree->groups)
        if (!write_thread(&w, group))
            return false;
    jw_end_array(&w.json);
    jw_end_object(&w.json);
    sink_char(out, '\n');
    return true;
}

static bool check_size(struct export_job *job, const struct profile *profile, struct error *err)
{
    enum { RUN_BYTES = 16, THREAD_BYTES = 300, FUNCTION_BYTES = 40 };
    const struct call_tree *tree = &job->tree;
    const int64_t *times = tree->event->samples.time;
    SCOPED(size_by_time_free) struct size_by_time size = { 0 };
    if (!size_by_time_begin(&size, tree, &job->selection, job->max_bytes) ||
        !size_by_time_add_tables(&size, tree, (struct table_bytes){ .function = FUNCTION_BYTES }))
        return error_no_memory(err);
    uint64_t frame_bytes = json_number_size((double)profile->functions.count);
    vec_each(group, &tree->groups) {
        uint64_t heading = THREAD_BYTES;
        for (uint32_t next = group->first_row; next < group->end_row; heading = 0) {
            int64_t time = times ? times[tree->rows.items[next]] : 0;
            uint32_t depth = tree->nodes.items[take_run(tree, &next, group->end_row).node].depth;
            if (!size_by_time_add(&size, time, heading + RUN_BYTES + depth * frame_bytes))
                break;
        }
    }
    return size_by_time_check(&size, "speedscope", err);
}

const struct exporter speedscope_exporter = {
    .name = "speedscope",
    .prepare = check_size,
    .write = write_speedscope,
    .suffix = ".speedscope.json",
    .media_type = "application/json",
    .detail = CALLS_BY_FUNCTION,
    .grouping = GROUP_BY_THREAD,
    .in_time_order = true,
    .draws_widths = true,
};
