#include "collector/perf_data/replay.h"

#include "collector/perf_data/description.h"

#include <errno.h>

enum {
    RECORDS_BETWEEN_POLLS = 1 << 17,
    WAIT_FOR_LINES_MS = 1000,
    MAX_INHERITED_MAPPINGS = 8000000
};

/* A loss is reported when it is over, and can turn only the states that are not yet written into a
 * gap. */
static const uint64_t max_loss_ns = 2 * NS_PER_SECOND;

static bool begin(struct replay *replay, struct error *err)
{
    struct ingest_options options = { .arch = recording_arch(replay->metadata),
                                      .host = &replay->metadata->saved.host,
                                      .skip_lines = &replay->skip_lines,
                                      .only_states = replay->only_states };
    replay->ingest = ingest_new(replay->metadata->builder, &options, err);
    return replay->ingest != NULL;
}

/* A pipe may bring new events at any time. Each has the same index in the profile. */
static void add_new_events(struct perf_metadata *metadata)
{
    struct builder *builder = metadata->builder;
    while (!builder->failed && builder->profile->events.count < metadata->events.all.count) {
        const struct perf_event_attr *attr =
            &metadata->events.all.items[builder->profile->events.count].attr;
        uint64_t fields = attr->sample_type;
        bool has_fields = attr->type == PERF_TYPE_TRACEPOINT && fields & PERF_SAMPLE_RAW;
        builder_event(builder,
                      (struct event){ .columns = (fields & PERF_SAMPLE_TIME ? SAMPLE_TIME : 0) |
                                                 (fields & PERF_SAMPLE_TID ? SAMPLE_THREAD : 0) |
                                                 (fields & PERF_SAMPLE_CPU ? SAMPLE_CPU : 0) |
                                                 (has_fields ? SAMPLE_FIELDS : 0) });
    }
}

/* This runs at an event's first sample, by when even a pipe has delivered its format. */
static void describe_fields(struct replay *replay, uint32_t event)
{
    const struct perf_event_attr *attr = &replay->metadata->events.all.items[event].attr;
    if (attr->type != PERF_TYPE_TRACEPOINT || map_get(&replay->described, event) != MAP_ABSENT)
        return;
    replay->metadata->builder->failed |= !map_put(&replay->described, event, 0);
    struct trace_format format;
    if (tracing_data_format(&replay->metadata->tracing, attr->config, &format))
        ingest_describe_fields(replay->ingest, event, format);
}

/* Returns how much a counter has increased since it was last read. */
static uint64_t advance(struct replay *replay, uint64_t counter, uint64_t value)
{
    uint32_t index = map_get(&replay->count_by_counter, counter);
    if (index == MAP_ABSENT) {
        index = (uint32_t)replay->last_counts.count;
        if (!vec_push(&replay->last_counts, 0) ||
            !map_put(&replay->count_by_counter, counter, index)) {
            replay->metadata->builder->failed = true;
            return 0;
        }
    }
    uint64_t last = replay->last_counts.items[index];
    replay->last_counts.items[index] = value;
    return MIN(value >= last ? value - last : value, (uint64_t)INT64_MAX);
}

/* With :S, a sample reads each counter of its group. As in perf, it then becomes one sample for
 * each counter that has increased, weighted by the increase. */
static void replay_counts(struct replay *replay, struct record *record)
{
    const struct event_table *events = &replay->metadata->events;
    const struct perf_event_attr *leader = &events->all.items[record->event].attr;
    const struct words counts = record->sample.counts;
    bool is_group = leader->read_format & PERF_FORMAT_GROUP;
    size_t times = (size_t)__builtin_popcountll(
        leader->read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t id_index = is_group ? 1 : 1 + times;
    size_t stride = id_index + 1 + !!(leader->read_format & READ_FORMAT_LOST);
    for (size_t i = is_group ? 1 + times : 0; i + stride <= counts.count; i += stride) {
        uint64_t id = counts.items[i + id_index];
        record->event = map_get(&events->index_by_id, id);
        /* Each thread that inherits a counter counts from zero. */
        record->sample.period =
            advance(replay, leader->inherit ? hash_mix(id, record->tid) : id, counts.items[i]);
        if (record->event == MAP_ABSENT)
            replay->unknown_samples++;
        else if (record->sample.period)
            ingest_record(replay->ingest, record);
    }
}

static void note_time(struct replay *replay, uint64_t time)
{
    if (!replay->first_time && time) {
        replay->first_time = time;
        ingest_set_time_origin(replay->ingest, time);
    }
    replay->last_time = MAX(replay->last_time, time);
}

/* The kernel reports a loss with the ring's next record, whose time is often just before the
 * report's. So the loss is in the longer of the last two gaps between that ring's records. Without
 * CPUs, the thread that was running stands in for the ring. */
static void time_loss(struct replay *replay, struct record *record)
{
    const struct event_table *events = &replay->metadata->events;
    bool has_cpu = events->all.count && events->all.items[0].attr.sample_type & PERF_SAMPLE_CPU;
    uint64_t *last =
        replay->sample_times[(has_cpu ? record->cpu : record->tid) % SAMPLE_TIME_BUCKETS];
    if (record->kind == RECORD_LOST_SAMPLES && record->time) {
        if (last[0] && last[1] - last[0] > record->time - last[1])
            record_widen_loss(record, last[0], last[1]);
        else
            record_widen_loss(record, last[1] ? last[1] : replay->last_time, record->time);
    }
    last[0] = last[1];
    last[1] = record->time;
}

/* A small file could fork a large process until memory ran out. */
static bool check_forks(struct replay *replay, struct error *err)
{
    if (ingest_inherited_mappings(replay->ingest) > MAX_INHERITED_MAPPINGS)
        ingest_poll(replay->ingest, 0);
    if (ingest_inherited_mappings(replay->ingest) <= MAX_INHERITED_MAPPINGS)
        return true;
    return error_set(err, EFBIG,
                     "its forked processes have more than %d mappings at one time; record fewer "
                     "processes",
                     MAX_INHERITED_MAPPINGS);
}

static bool replay_record(struct replay *replay, struct record *record, struct error *err)
{
    struct perf_metadata *metadata = replay->metadata;
    bool is_sample = record->kind == RECORD_SAMPLE;
    if (is_sample || record->kind == RECORD_LOST_SAMPLES)
        time_loss(replay, record);
    if (is_sample || record->kind == RECORD_SWITCH)
        note_time(replay, record->time);
    replay->samples += is_sample;
    if (is_sample && !replay->only_states)
        describe_fields(replay, record->event);
    bool is_new = switches_take(&replay->switches, metadata, replay->ingest, record);
    if (is_sample && record->sample.counts.count &&
        metadata->events.all.items[record->event].attr.read_format & PERF_FORMAT_ID)
        replay_counts(replay, record);
    else if (is_new)
        ingest_record(replay->ingest, record);
    if (++replay->records % RECORDS_BETWEEN_POLLS == 0) {
        ingest_poll(replay->ingest, 0);
        ingest_flush_schedule(replay->ingest,
                              replay->last_time - MIN(replay->last_time, max_loss_ns));
    }
    return record->kind != RECORD_FORK || check_forks(replay, err);
}

bool replay_records(struct replay *replay, struct record *const *records, size_t count,
                    bool is_behind, struct error *err)
{
    const size_t ahead = 3; /* Each step of prefetching needs the one before. */
    struct builder *builder = replay->metadata->builder;
    if (!count)
        return true;
    if (!replay->ingest && !begin(replay, err))
        return false;
    add_new_events(replay->metadata);
    if (is_behind && !builder->failed)
        ingest_unwind_early(replay->ingest, records, count);
    for (size_t i = 0; i < count && !builder->failed; i++) {
        if (i + 3 * ahead < count)
            __builtin_prefetch(&records[i + 3 * ahead]->footprint);
        if (i + 2 * ahead < count)
            record_prefetch(records[i + 2 * ahead]);
        if (i + ahead < count)
            ingest_prefetch(replay->ingest, records[i + ahead]);
        if (!replay_record(replay, records[i], err))
            return false;
    }
    return builder_check(builder, err);
}

/* The last loss has no record of its own. As with a truncated file, it may have been any CPU's
 * latest records. */
static void note_last_loss(struct replay *replay)
{
    struct builder *builder = replay->metadata->builder;
    uint64_t lost = replay->lost_in_all - MIN(replay->lost_in_all, replay->lost_to_full_rings);
    if (lost)
        builder_loss(builder,
                     (struct loss){ (int64_t)(replay->last_time - replay->first_time),
                                    (int64_t)MIN(lost, (uint64_t)INT64_MAX), LOSS_SAMPLES });
    if (replay->switches.is_followed && (lost || builder->profile->ending != PROFILE_WHOLE))
        ingest_record(replay->ingest, &(struct record){ RECORD_LOST_SAMPLES, .cpu = ANY_CPU });
}

void replay_finish(struct replay *replay)
{
    struct perf_metadata *metadata = replay->metadata;
    note_last_loss(replay);
    if (replay->ingest) {
        switches_finish(&replay->switches, metadata, replay->ingest, replay->last_time);
        ingest_finish(replay->ingest);
        while (!ingest_poll(replay->ingest, WAIT_FOR_LINES_MS))
            continue;
    }
    add_new_events(metadata);
    if (!metadata->builder->failed)
        describe_recording(metadata, replay->first_time, replay->last_time);
}

void replay_free(struct replay *replay)
{
    replay->skip_lines = true;
    ingest_free(replay->ingest);
    switches_free(&replay->switches);
    vec_free(&replay->last_counts);
    map_free(&replay->count_by_counter);
    map_free(&replay->described);
}
