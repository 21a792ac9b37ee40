#include "core/formats/export/export.h"

#include "core/profile/heap.h"
#include "core/query/select/selection_params.h"
#include "core/query/states/wall_events.h"

#include <errno.h>

static const struct exporter *find_exporter(const char *name, struct error *err)
{
    for (const struct exporter *const *format = exporters; *format; format++)
        if (strcmp((*format)->name, name) == 0)
            return *format;
    error_set(err, ENOENT, "there is no export format '%.100s'; choose one of", name);
    const char *separator = "";
    for (const struct exporter *const *format = exporters; *format; format++) {
        error_append(err, "%s %s", separator, (*format)->name);
        separator = ",";
    }
    return NULL;
}

bool export_parse(struct export_job *job, const char *format, struct params *params,
                  struct error *err)
{
    unsigned value = 0;
    job->format = find_exporter(format, err);
    if (!job->format ||
        !params_choice(params, "value", (const char *[]){ "weight", "samples", NULL }, &value, err))
        return false;
    job->counts_samples = value == 1;
    job->grouping = job->format->grouping;
    job->max_bytes = EXPORT_DEFAULT_MAX_BYTES;
    job->keeping =
        (struct extract_options){ .no_code = true, .no_source = true, .hides_interpreter = true };
    return (!job->format->take_options || job->format->take_options(job, params, err)) &&
           selection_parse(&job->selection, params, err) &&
           selection_parse_group(&job->selection, params, err) && params_refuse_rest(params, err);
}

static bool make_extract(struct export_job *job, const struct profile *profile, struct error *err)
{
    const struct event *chosen = selection_event(&job->selection, profile, err);
    if (!chosen)
        return false;
    job->keeping.with_heap =
        job->format->joins_heap_events && !job->counts_samples &&
        heap_event(profile, MEASURES_LIVE_ALLOCATIONS) &&
        (event_is_of_heap(chosen) ? chosen->measure != MEASURES_PEAK_BYTES : !job->selection.event);
    job->extract = profile_extract(profile, &job->selection, job->keeping, err);
    if (!job->extract)
        return false;
    const struct event *event = job->keeping.with_heap ? heap_event(job->extract, chosen->measure)
                                                       : job->extract->events.items;
    job->tree = (struct call_tree){ job->extract, event, .spans.event = event };
    return true;
}

static bool make_tree(struct export_job *job, const struct profile *profile, struct error *err)
{
    const struct exporter *format = job->format;
    struct call_tree *tree = &job->tree;
    if (!call_tree_build(tree, profile, &job->selection, format->detail, job->grouping, err) ||
        (format->draws_widths && !job->counts_samples &&
         !call_tree_refuse_negative(tree, format->name, err)))
        return false;
    if (format->in_time_order)
        call_tree_sort_rows(tree);
    if (format->carries_states &&
        !state_tracks_build(&job->tracks, tree, &job->selection, job->grouping))
        return error_no_memory(err);
    return tree->groups.count || vec_resize(&tree->groups, 1) || error_no_memory(err);
}

static bool choose_sampled_event(struct export_job *job, const struct profile *profile,
                                 struct error *err)
{
    const struct event *sampled = first_sampled_event(profile);
    if (!job->selection.event && sampled)
        job->selection.event = profile_string(profile, sampled->name);
    const struct event *event = selection_event(&job->selection, profile, err);
    return event && (!event_has_waits(profile, event) ||
                     error_set(err, EINVAL,
                               "an %s profile tells a compiler what ran, and %s holds waiting; "
                               "choose a sampled event, such as cpu-clock or cycles",
                               job->format->name, profile_string(profile, event->name)));
}

bool export_prepare(struct export_job *job, const struct profile *profile, struct error *err)
{
    const struct exporter *format = job->format;
    job->counts_samples &= profile_counts_samples(profile);
    if (!selection_resolve(&job->selection, profile, err))
        return false;
    return (!format->needs_samples || choose_sampled_event(job, profile, err)) &&
           (format->needs_extract ? make_extract : make_tree)(job, profile, err) &&
           (!format->prepare || format->prepare(job, profile, err));
}

bool export_is_empty(const struct export_job *job)
{
    if (!job->extract)
        return job->tree.rows.count == 0 && job->tracks.by_group.count == 0;
    vec_each(event, &job->extract->events)
        if (event->samples.rows)
            return false;
    return job->extract->thread_states.count == 0;
}

bool export_write(const struct export_job *job, struct sink *out, struct error *err)
{
    if (job->format->gzipped)
        sink_compress(out);
    return job->format->write(job, out) ? sink_finish(out, err) : error_no_memory(err);
}

void export_free(struct export_job *job)
{
    selection_free(&job->selection);
    call_tree_free(&job->tree);
    profile_free(job->extract);
    timed_rows_free(&job->timed);
    state_tracks_free(&job->tracks);
}

bool export_has_unit(const struct export_job *job, const char *unit)
{
    return !job->counts_samples &&
           strcmp(profile_string(job->tree.profile, job->tree.event->unit), unit) == 0;
}

const char *export_title(const struct export_job *job)
{
    const char *command = profile_fact_text(job->tree.profile, FACT_COMMAND);
    return command[0] ? command : "profile";
}

uint32_t export_busiest_group(const struct export_job *job)
{
    const struct call_group *groups = job->tree.groups.items;
    uint32_t busiest = 0;
    for (uint32_t i = 1; i < job->tree.groups.count; i++) {
        struct amount own = groups[i].total, most = groups[busiest].total;
        int by_running = own.waiting || most.waiting
                             ? COMPARE(own.weight - own.waiting, most.weight - most.waiting)
                             : 0;
        if (by_running ? by_running > 0 : export_value(job, own) > export_value(job, most))
            busiest = i;
    }
    return busiest;
}

int64_t export_group_start(const struct export_job *job, size_t index)
{
    const struct call_tree *tree = &job->tree;
    const struct call_group *group = &tree->groups.items[index];
    struct state_track track = state_track_of(&job->tracks, index);
    int64_t start = track.intervals.count ? track.intervals.items[0].time : INT64_MAX;
    const int64_t *times = tree->event->samples.time;
    for (uint32_t i = group->first_row; times && i < group->end_row; i++)
        start = MIN(start, times[tree->rows.items[i]]);
    return start == INT64_MAX ? 0 : start;
}
