#include "collector/perf_data/reader.h"

#include "collector/perf_data/deferred_chains.h"
#include "collector/perf_data/record_stream.h"
#include "collector/perf_data/replay_queue.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

/* Old perf marks no rounds, and its records are out of order by far less than this. */
enum { MAX_WAITING_BYTES = 128 << 20 };
enum { MAX_PERF_CPUS = 1 << 16 };

/* The replay may be on another thread, so this file changes the last three only after
 * replay_queue_drain. The counts of losses are an exception, since the replay reads them only at
 * the end. */
struct reader {
    struct record_stream stream;
    struct time_order order;
    uint64_t settled_time; /* no earlier record follows the next end of a round */
    struct deferred_chains chains;
    bool defers_chains;
    struct record *held; /* taken from the order, but its deferred chain has not been read yet */
    uint64_t unknown_samples;
    struct replay_queue queue;

    struct perf_metadata metadata;
    struct builder builder;
    struct replay replay;
};

static void reader_free(struct reader *reader)
{
    replay_queue_free(&reader->queue);
    replay_free(&reader->replay);
    if (reader->held)
        time_order_leave(&reader->order, time_order_block_of(reader->held));
    time_order_free(&reader->order);
    deferred_chains_free(&reader->chains);
    record_stream_free(&reader->stream);
    metadata_free(&reader->metadata);
    builder_free(&reader->builder);
}

static bool queue_clone(struct reader *reader, const struct record *record, struct error *err)
{
    struct record *clone = time_order_keep(&reader->order, record);
    return clone ? replay_queue_add(&reader->queue, clone, err) : error_no_memory(err);
}

/* A completed sample points into its chain, which may be freed before the sample is replayed. */
static bool queue_completed(struct reader *reader, struct record *record, struct error *err)
{
    bool queued = queue_clone(reader, record, err);
    time_order_leave(&reader->order, time_order_block_of(record));
    return queued;
}

/* Queues the records up to a time for the replay, until at most `kept_bytes` remain. A sample whose
 * deferred chain has not arrived blocks the rest, unless the time is UINT64_MAX. */
static bool release(struct reader *reader, uint64_t time, size_t kept_bytes, struct error *err)
{
    while (!kept_bytes || reader->order.bytes > kept_bytes + reader->queue.bytes) {
        if (!reader->held)
            reader->held = time_order_take(&reader->order, time);
        struct record *record = reader->held;
        if (!record)
            break;
        bool is_deferred = reader->defers_chains && record->kind == RECORD_SAMPLE &&
                           record->sample.deferred_cookie;
        if (is_deferred && !deferred_chains_complete(&reader->chains, record) && time != UINT64_MAX)
            break;
        if (record->kind == RECORD_DEFERRED_CHAIN &&
            !deferred_chains_remove(&reader->chains, record))
            return error_no_memory(err);
        reader->held = NULL;
        if (!(is_deferred ? queue_completed(reader, record, err)
                          : replay_queue_add(&reader->queue, record, err)))
            return false;
    }
    return true;
}

static enum stream_result outcome(bool succeeded)
{
    return succeeded ? STREAM_RECORD : STREAM_FAILED;
}

static enum stream_result check(struct reader *reader, bool valid, const char *problem)
{
    reader->stream.problem = problem;
    return valid ? STREAM_RECORD : STREAM_DAMAGED;
}

/* perf writes -1 for what it does not know. */
static bool check_values(struct record *record)
{
    record->cpu = record->cpu == UINT32_MAX ? 0 : record->cpu;
    record->time = record->time == UINT64_MAX ? 0 : record->time;
    if (record->kind != RECORD_SAMPLE) {
        record->cpu = record->cpu < MAX_PERF_CPUS ? record->cpu : 0;
        record->time = record->time <= INT64_MAX ? record->time : 0;
        return record->kind != RECORD_LOST_SAMPLES || record->lost <= INT64_MAX;
    }
    return record->cpu < MAX_PERF_CPUS && record->time <= INT64_MAX &&
           record->sample.period <= INT64_MAX;
}

/* From 6.1, perf ends with each event's total loss, which includes what the kernel's records
 * reported. */
static bool is_final_loss(struct reader *reader, uint32_t type, const struct perf_event_attr *attr,
                          const struct record *record)
{
    if (record->kind != RECORD_LOST_SAMPLES)
        return false;
    bool is_final =
        type == PERF_RECORD_LOST_SAMPLES && attr->read_format & READ_FORMAT_LOST && !record->time;
    reader->replay.lost_in_all += is_final ? record->lost : 0;
    reader->replay.lost_to_full_rings += type == PERF_RECORD_LOST ? record->lost : 0;
    return is_final;
}

/* Older perf does not mark the forks that it synthesizes, and gives their threads the wrong
 * parent. */
static void fix_fork(struct record *fork, const struct perf_event_attr *attr)
{
    fork->parent.is_synthesized |=
        attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TIME && !fork->time;
    if (fork->pid != fork->tid && fork->parent.pid != fork->pid)
        fork->parent.pid = fork->parent.tid = fork->pid;
}

static bool is_understood(uint32_t type)
{
    return (type >= PERF_RECORD_MMAP && type <= PERF_RECORD_KSYMBOL) ||
           type == RECORD_TYPE_DEFERRED_CHAIN;
}

static enum stream_result take_kernel_record(struct reader *reader, const struct raw_record *raw,
                                             struct error *err)
{
    const struct event_table *events = &reader->metadata.events;
    bool big_endian = reader->stream.layout.big_endian;
    uint32_t event =
        event_table_find(events, raw->type, wire_over(raw->bytes, raw->size, big_endian));
    if (event == MAP_ABSENT && raw->type == PERF_RECORD_SAMPLE) {
        reader->unknown_samples++;
        return STREAM_RECORD;
    }
    static const struct perf_event_attr no_event;
    const struct perf_event_attr *attr =
        event == MAP_ABSENT ? &no_event : &events->all.items[event].attr;
    struct record record;
    if (!(big_endian ? record_decode_big_endian(&record, attr, raw->bytes, raw->size)
                     : record_decode(&record, attr, raw->bytes, raw->size)))
        return check(reader, false, "a record is shorter than its fields");
    if (!check_values(&record))
        return check(reader, false, "a record has an impossible time, CPU or count");
    record.event = event;
    if (record.kind == RECORD_FORK)
        fix_fork(&record, attr);
    if (record.kind == RECORD_IGNORED || is_final_loss(reader, raw->type, attr, &record))
        return STREAM_RECORD;
    /* If only samples have times, other records are ordered by their position in the file. */
    if (!record.time || !attr->sample_id_all)
        return outcome(queue_clone(reader, &record, err));
    if (record.kind == RECORD_DEFERRED_CHAIN && !deferred_chains_add(&reader->chains, &record))
        return outcome(error_no_memory(err));
    reader->defers_chains |= record.kind == RECORD_SAMPLE && record.sample.deferred_cookie;
    if (!time_order_add(&reader->order, &record))
        return outcome(error_no_memory(err));
    return outcome(release(reader, UINT64_MAX, MAX_WAITING_BYTES, err));
}

/* A round is one pass over all rings, so the next round can still bring records older than this
 * round's. */
static bool end_round(struct reader *reader, struct error *err)
{
    uint64_t settled = reader->settled_time;
    reader->settled_time = reader->order.latest_time;
    return release(reader, settled, 0, err);
}

static enum stream_result take_own_record(struct reader *reader, const struct raw_record *raw,
                                          struct error *err)
{
    static const char problem[] = "a record of the header is malformed";
    struct perf_metadata *metadata = &reader->metadata;
    struct wire body = wire_over(raw->bytes, raw->size, reader->stream.layout.big_endian);
    cursor_bytes(&body.in, sizeof(struct perf_event_header));
    if (raw->type == PERF_OWN_FINISHED_ROUND)
        return outcome(end_round(reader, err));
    if (raw->type >= PERF_OWN_ATTR && !replay_queue_drain(&reader->queue, err))
        return STREAM_FAILED;
    switch (raw->type) {
    case PERF_OWN_ATTR: {
        /* The wall-time events already occupy the next indexes in the profile. */
        if (reader->replay.switches.options.wall)
            return STREAM_RECORD;
        struct perf_event_attr attr = read_attr(&body);
        struct wire ids = wire_slice(&body, cursor_left(&body.in));
        return body.in.overrun ? check(reader, false, problem)
                               : outcome(event_table_add(&metadata->events, &attr, ids, err));
    }
    case PERF_OWN_FEATURE: {
        uint64_t feature = wire_u64(&body);
        return check(reader, metadata_take_feature(metadata, feature, body), problem);
    }
    case PERF_OWN_BUILD_ID:
        return check(reader, metadata_take_build_id(metadata, raw->misc, body), problem);
    case PERF_OWN_EVENT_UPDATE:
        return check(reader, metadata_take_event_update(metadata, body), problem);
    case PERF_OWN_EVENT_TYPE:
        return check(reader, metadata_take_event_type(metadata, &body), problem);
    case PERF_OWN_TRACING_DATA:
        metadata_take_tracing_data(metadata, raw->payload);
        return STREAM_RECORD;
    case PERF_OWN_THREAD_MAP:
        metadata_take_thread_map(metadata, body);
        return STREAM_RECORD;
    case PERF_OWN_AUXTRACE:
        builder_notice(&reader->builder, "hardware_trace",
                       "The file contains a hardware trace, which hearth does not decode.",
                       "Turn it into samples with `perf inject --itrace=i100usg --strip`.");
        return STREAM_RECORD;
    default:
        return STREAM_RECORD;
    }
}

static enum stream_result take_records(struct reader *reader, struct error *err)
{
    struct raw_record raw;
    for (;;) {
        enum stream_result result = record_stream_next(&reader->stream, &raw, err);
        if (result != STREAM_RECORD)
            return result;
        result = is_understood(raw.type) ? take_kernel_record(reader, &raw, err)
                                         : take_own_record(reader, &raw, err);
        if (result != STREAM_RECORD)
            return result;
    }
}

static bool note_ending(struct reader *reader, enum stream_result result, struct error *err)
{
    const struct record_stream *stream = &reader->stream;
    struct profile *profile = reader->builder.profile;
    char text[256];
    if (result == STREAM_DAMAGED && !reader->replay.samples)
        return error_set(err, EBADMSG, "byte %" PRIu64 ": %s; copy or record the file again",
                         stream->offset, stream->problem);
    if (!reader->metadata.events.all.count)
        return error_set(err, EBADMSG,
                         "byte %" PRIu64 ": it ends without describing any event; see "
                         "what perf printed, and record again",
                         stream->offset);
    if (result != STREAM_END) {
        profile->ending = result == STREAM_TRUNCATED ? PROFILE_UNFINISHED : PROFILE_DAMAGED;
        profile->ending_offset = stream->offset;
    }
    if (result == STREAM_DAMAGED) {
        snprintf(text, sizeof text, "At byte %" PRIu64 " of the perf.data, %s.", stream->offset,
                 stream->problem);
        builder_notice(&reader->builder, IMPORT_WARNING "damage", text, "");
    }
    uint64_t unknown_samples = reader->unknown_samples + reader->replay.unknown_samples;
    if (unknown_samples) {
        snprintf(text, sizeof text,
                 "Samples of no event that the perf.data describes were left out: %s.",
                 count_text((int64_t)unknown_samples).text);
        builder_notice(&reader->builder, IMPORT_WARNING "unknown_event", text, "Record it again.");
    }
    return true;
}

/* Call it before the source is replaced by a seekable copy. */
static void note_file_status(struct saved_host *saved, const struct source *source)
{
    struct stat info;
    if (fstat(source->fd, &info) == 0 && S_ISREG(info.st_mode) &&
        info.st_mtim.tv_sec < INT64_MAX / NS_PER_SECOND) {
        saved->ended_unix_ns = MAX(info.st_mtim.tv_sec, 0) * NS_PER_SECOND + info.st_mtim.tv_nsec;
        saved->owner = info.st_uid;
    }
}

static bool read_perf_data(struct source *source, struct profile *profile, void *paths,
                           struct error *err)
{
    SCOPED(reader_free) struct reader reader = { .builder = { profile }, .stream = { source } };
    reader.metadata.builder = &reader.builder;
    saved_host_init(&reader.metadata.saved, paths);
    note_file_status(&reader.metadata.saved, source);
    reader.replay.metadata = &reader.metadata;
    reader.replay.only_states = source->only_states;
    reader.queue.replay = &reader.replay;
    reader.queue.order = &reader.order;
    /* An upload has no paths, and a limit on its address space that threads would use up. */
    reader.queue.may_use_thread = paths && usable_cpus() > 1;
    if (!read_file_header(source, &reader.stream.layout, &reader.metadata, err))
        return false;
    enum stream_result result = take_records(&reader, err);
    if (result == STREAM_FAILED || !release(&reader, UINT64_MAX, 0, err) ||
        !replay_queue_drain(&reader.queue, err) || !note_ending(&reader, result, err))
        return false;
    replay_finish(&reader.replay);
    return builder_check(&reader.builder, err);
}

const struct importer perf_data_importer = { "perf.data", perf_magic_matches, read_perf_data };
