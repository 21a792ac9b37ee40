#include "collector/perf_data/switches.h"

static bool has_all(uint64_t fields, uint64_t wanted)
{
    return (fields & wanted) == wanted;
}

/* With -F or -c, perf keeps only some occurrences of a tracepoint. */
static enum sched_point point_of(const struct perf_metadata *metadata, uint32_t event,
                                 struct trace_format *format)
{
    const struct perf_event_attr *attr = &metadata->events.all.items[event].attr;
    bool is_complete =
        attr->type == PERF_TYPE_TRACEPOINT && !attr->freq && attr->sample_period == 1 &&
        has_all(attr->sample_type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW);
    return is_complete && tracing_data_format(&metadata->tracing, attr->config, format)
               ? sched_point_of(*format)
               : POINT_OTHER;
}

static bool writes_switch_records(const struct perf_event_attr *attr)
{
    return attr->context_switch && attr->sample_id_all &&
           has_all(attr->sample_type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
}

static void scan_events(struct switches *switches, const struct perf_metadata *metadata)
{
    switches->is_scanned = true;
    switches->tracepoint = switches->options.clock_event = MAP_ABSENT;
    for (uint32_t i = (uint32_t)metadata->events.all.count; i-- > 0;) {
        const struct perf_event_attr *attr = &metadata->events.all.items[i].attr;
        struct trace_format format;
        switches->has_records |= writes_switch_records(attr);
        if (point_of(metadata, i, &format) == POINT_SWITCH)
            switches->tracepoint = i;
        if (event_counts_nanoseconds(attr))
            switches->options.clock_event = i;
    }
}

/* perf before 4.16 does not say what it recorded, but the records soon show it. */
static enum perf_scope scope_of(const struct switches *switches,
                                const struct perf_metadata *metadata, const struct record *record)
{
    if (metadata->filters_tasks)
        return SCOPE_TASKS;
    if (metadata->scope)
        return metadata->scope;
    if (record->kind == RECORD_SWITCH)
        return record->switched.knows_other ? SCOPE_CPUS : SCOPE_TASKS;
    bool leaves_idle =
        record->kind == RECORD_SAMPLE && record->event == switches->tracepoint && !record->tid;
    return leaves_idle ? SCOPE_CPUS : SCOPE_UNSTATED;
}

/* Uses one event for each tracepoint. A wake-up fires in the waker, so only a recording of every
 * task has them all. */
static void describe_points(struct switches *switches, const struct perf_metadata *metadata,
                            struct sched_tracepoints *points)
{
    struct sched_options *options = &switches->options;
    unsigned described = 1u << POINT_OTHER;
    for (uint32_t i = 0; i < metadata->events.all.count; i++) {
        struct trace_format format;
        enum sched_point point = point_of(metadata, i, &format);
        if (described >> point & 1 ||
            (point != POINT_SWITCH && (!options->all_switches || options->some_cpus)))
            continue;
        described |= 1u << point;
        options->wakeups |= point == POINT_WAKING || point == POINT_WAKEUP;
        sched_tracepoints_describe(points, i, format);
    }
}

static const struct perf_event *event_of_records(const struct perf_metadata *metadata)
{
    vec_each(event, &metadata->events.all)
        if (writes_switch_records(&event->attr))
            return event;
    return NULL;
}

/* sched_switch fires in the task that leaves, so alone it shows a task's return only if the task
 * before it was recorded too. */
static void follow(struct switches *switches, struct perf_metadata *metadata, struct ingest *ingest,
                   enum perf_scope scope)
{
    struct sched_options *options = &switches->options;
    const struct perf_event *point = switches->tracepoint == MAP_ABSENT
                                         ? NULL
                                         : &metadata->events.all.items[switches->tracepoint];
    bool by_point = point && scope == SCOPE_CPUS && point->attr.sample_type & PERF_SAMPLE_CPU;
    if (!by_point && !switches->has_records)
        return;
    const struct perf_event *source = by_point ? point : event_of_records(metadata);
    bool has_cpus = source->attr.sample_type & PERF_SAMPLE_CPU;
    options->all_switches = scope == SCOPE_CPUS && has_cpus;
    /* An event of whole CPUs has one id on each. */
    options->some_cpus =
        scope == SCOPE_CPUS && source->id_count &&
        (int64_t)source->id_count < profile_fact_number(metadata->builder->profile, FACT_CPUS, 0);
    options->wall = by_point && !options->some_cpus &&
                    point->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    options->shares_ring = true;
    ingest_tracepoints(ingest)->makes_switches = by_point;
    describe_points(switches, metadata, ingest_tracepoints(ingest));
    if (!has_cpus)
        builder_fact_number(metadata->builder, FACT_SWITCH_CPUS, 0);
    builder_fact_number(metadata->builder, FACT_KERNEL_SAMPLED, !source->attr.exclude_kernel);
    ingest_follow_schedule(ingest, options);
    switches->is_followed = true;
}

/* A task that was on its CPU before the recording, or before a loss, shows in its next sample. */
static void find_running_task(struct switches *switches, const struct perf_metadata *metadata,
                              struct ingest *ingest, const struct record *record)
{
    if (record->kind == RECORD_LOST_SAMPLES)
        map_remove(&switches->known_cpus, record->cpu);
    bool is_sample = record->kind == RECORD_SAMPLE && record->sample.domain == DOMAIN_HOST &&
                     has_all(metadata->events.all.items[record->event].attr.sample_type,
                             PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
    if ((!is_sample && record->kind != RECORD_SWITCH) ||
        map_get(&switches->known_cpus, record->cpu) != MAP_ABSENT)
        return;
    metadata->builder->failed |= !map_put(&switches->known_cpus, record->cpu, 0);
    if (is_sample && record->event != switches->tracepoint)
        ingest_record(ingest, &(struct record){ RECORD_SWITCH, record->pid, record->tid,
                                                record->cpu, .time = record->time });
}

bool switches_take(struct switches *switches, struct perf_metadata *metadata, struct ingest *ingest,
                   const struct record *record)
{
    /* Records that perf synthesizes have no time, and may come before a pipe has described the
     * events. */
    if (record->time && !switches->is_scanned)
        scan_events(switches, metadata);
    struct sched_tracepoints *points = ingest_tracepoints(ingest);
    points->uses_profile_samples = points->makes_names = true;
    points->is_enabled =
        !switches->is_scanned || switches->has_records || switches->tracepoint != MAP_ABSENT;
    if (!points->is_enabled)
        return true;
    enum perf_scope scope = scope_of(switches, metadata, record);
    if (record->time && !switches->is_followed && scope)
        follow(switches, metadata, ingest, scope);
    if (switches->options.all_switches)
        find_running_task(switches, metadata, ingest, record);
    return record->kind != RECORD_SWITCH || !points->makes_switches;
}

void switches_finish(struct switches *switches, struct perf_metadata *metadata,
                     struct ingest *ingest, uint64_t time)
{
    ingest_record(ingest, &(struct record){ RECORD_END, .time = time });
    if (switches->is_followed &&
        (ingest_tracepoints(ingest)->saw_outsiders || switches->options.some_cpus))
        builder_fact_number(metadata->builder, FACT_ALL_SWITCHES, 0);
    if (switches->options.some_cpus)
        builder_notice(metadata->builder, "some_cpus",
                       "perf recorded only some CPUs, so what a thread did after it left one of "
                       "them is not known.",
                       "Record without -C.");
}

void switches_free(struct switches *switches)
{
    map_free(&switches->known_cpus);
}
