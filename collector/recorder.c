#include "collector/recorder.h"

#include "collector/events/id_list.h"
#include "collector/events/sampler.h"
#include "collector/ingest.h"
#include "collector/process/proc_scan.h"
#include "collector/profile_stream.h"
#include "collector/recording_facts.h"
#include "core/base/io.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

enum {
    BACKLOG_BYTES = 96 << 20,
    TEND_INTERVAL_MS = 100,
    FLUSH_INTERVAL_MS = 500,
};

struct recorder {
    const struct recorder_options *options;
    struct sampler sampler;
    struct backlog *backlog;
    int stop_fd;
    pthread_t drain_thread, ingest_thread;
    bool draining, ingesting;
    int64_t start_time;
    int64_t paused_since, paused_ns; /* the first is 0 while it samples */
    _Atomic int64_t stop_time;
    atomic_bool skip_lines, failed;

    /* The ingest thread's own while it runs. */
    struct builder builder;
    struct ingest *ingest;
    struct profile_stream stream;
    struct error failure;
    int64_t written_duration;
};

struct recorder *recorder_open(const struct recorder_options *options, struct error *err)
{
    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder) {
        error_no_memory(err);
        return NULL;
    }
    recorder->options = options;
    recorder->stop_fd = eventfd(0, EFD_CLOEXEC);
    recorder->builder.profile = profile_new();
    recorder->backlog = backlog_new(BACKLOG_BYTES);
    if (recorder->stop_fd < 0)
        error_errno(err, "cannot make an eventfd");
    else if (!recorder->builder.profile || !recorder->backlog)
        error_no_memory(err);
    else if (sampler_open(&recorder->sampler, &options->target, &options->sampling, err))
        return recorder;
    recorder_free(recorder);
    return NULL;
}

const struct sampling_plan *recorder_plan(const struct recorder *recorder)
{
    return &recorder->sampler.plan;
}

static void describe_fields(struct recorder *recorder)
{
    const planned_events *events = &recorder->sampler.plan.events;
    for (uint32_t i = 0; i < events->count; i++) {
        const struct buffer *format = &events->items[i].spec.format;
        if (events->items[i].attr.sample_type & PERF_SAMPLE_RAW)
            ingest_describe_fields(recorder->ingest, i,
                                   (struct trace_format){ format->data, format->size, false,
                                                          sizeof(long), .is_trusted = true });
    }
}

static void *drain_rings(void *context)
{
    struct recorder *recorder = context;
    while (!sampler_drain(&recorder->sampler, recorder->backlog, recorder->stop_fd))
        continue;
    return NULL;
}

/* The events already run, so whatever changes during the scan also comes as a record. */
static void scan_existing_tasks(struct recorder *recorder)
{
    const struct target *target = &recorder->options->target;
    SCOPED(vec_release) u32_vec everything = { 0 };
    SCOPED(map_free) struct map scanned = { 0 };
    if (target->kind == TARGET_CPUS && id_list_read_folder(&everything, "/proc")) {
        vec_each(pid, &everything)
            ingest_scan_process(recorder->ingest, *pid);
    }
    vec_each(id, &target->ids) {
        struct task_status status;
        if (target->kind != TARGET_COMMAND && proc_task_status(*id, &status) &&
            map_get(&scanned, status.pid) == MAP_ABSENT && map_put(&scanned, status.pid, 0))
            ingest_scan_process(recorder->ingest, status.pid);
    }
}

static void flush(struct recorder *recorder)
{
    int64_t stop_time = recorder->stop_time;
    int64_t duration = (stop_time ? stop_time : monotonic_ns()) - recorder->start_time;
    if (duration != recorder->written_duration)
        builder_fact_number(&recorder->builder, FACT_DURATION_NS, duration);
    recorder->written_duration = duration;
    if (!recorder->failed && !profile_stream_flush(&recorder->stream, &recorder->failure))
        recorder->failed = true;
}

static void *ingest_records(void *context)
{
    struct recorder *recorder = context;
    scan_existing_tasks(recorder);
    SCOPED(vec_release) record_vec records = { 0 };
    int64_t next_tend = recorder->start_time + TEND_INTERVAL_MS * NS_PER_MS;
    int64_t next_flush = recorder->start_time + FLUSH_INTERVAL_MS * NS_PER_MS;
    while (backlog_take(recorder->backlog, &records, MIN(next_tend, next_flush))) {
        vec_each(record, &records)
            if (!recorder->failed || (*record)->kind != RECORD_SAMPLE)
                ingest_record(recorder->ingest, *record);
        int64_t now = monotonic_ns();
        if (now >= next_tend) {
            ingest_tend(recorder->ingest, 0);
            next_tend = now + TEND_INTERVAL_MS * NS_PER_MS;
        }
        if (now >= next_flush) {
            flush(recorder);
            next_flush = now + FLUSH_INTERVAL_MS * NS_PER_MS;
        }
    }
    ingest_tend(recorder->ingest, 0);
    flush(recorder);
    return NULL;
}

static bool start_thread(struct recorder *recorder, pthread_t *thread, void *(*run)(void *),
                         struct error *err)
{
    errno = pthread_create(thread, NULL, run, recorder);
    return errno == 0 || error_errno(err, "cannot start a thread; check `ulimit -u`");
}

bool recorder_start(struct recorder *recorder, int output_fd, struct error *err)
{
    recorder->start_time = monotonic_ns();
    describe_live_recording(&recorder->builder, &recorder->sampler, recorder->options->description,
                            recorder->start_time);
    struct ingest_options options = {
        .host = arch_native(),
        .time_origin = (uint64_t)recorder->start_time,
        .paths = &recorder->options->paths,
        .skip_lines = &recorder->skip_lines,
        .drop_foreign_tasks = recorder->sampler.sees_foreign_tasks,
        .drop_second_samples = recorder->sampler.may_sample_twice,
        .jit_setup = recorder->options->jit_setup,
    };
    if (!profile_stream_open(&recorder->stream, &recorder->builder, output_fd, err) ||
        !profile_stream_flush(&recorder->stream, err) ||
        !(recorder->ingest = ingest_new(&recorder->builder, &options, err)) ||
        !(recorder->draining = start_thread(recorder, &recorder->drain_thread, drain_rings, err)))
        return false;
    describe_fields(recorder);
    bool paused = recorder->options->sampling.starts_paused;
    recorder->paused_since = paused ? recorder->start_time : 0;
    event_set_order(&recorder->sampler.events, paused ? EVENTS_START_PAUSED : EVENTS_START);
    return recorder->ingesting =
               start_thread(recorder, &recorder->ingest_thread, ingest_records, err);
}

bool recorder_is_paused(const struct recorder *recorder)
{
    return recorder->paused_since != 0;
}

void recorder_set_paused(struct recorder *recorder, bool paused)
{
    if (paused == recorder_is_paused(recorder))
        return;
    event_set_order(&recorder->sampler.events, paused ? EVENTS_PAUSE : EVENTS_RESUME);
    int64_t now = monotonic_ns();
    recorder->paused_ns += paused ? 0 : now - recorder->paused_since;
    recorder->paused_since = paused ? now : 0;
}

bool recorder_failed(const struct recorder *recorder)
{
    return recorder->failed;
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder->draining)
        return;
    eventfd_write(recorder->stop_fd, 1);
    pthread_join(recorder->drain_thread, NULL);
    recorder->draining = false;
    sampler_stop(&recorder->sampler, recorder->backlog);
    recorder->stop_time = monotonic_ns();
    if (recorder_is_paused(recorder))
        recorder->paused_ns += recorder->stop_time - recorder->paused_since;
    backlog_close(recorder->backlog);
}

static void join_ingest(struct recorder *recorder)
{
    recorder_stop(recorder);
    if (recorder->ingesting)
        pthread_join(recorder->ingest_thread, NULL);
    recorder->ingesting = false;
}

bool recorder_awaits_exit(struct recorder *recorder)
{
    join_ingest(recorder);
    return ingest_awaits_exit(recorder->ingest);
}

bool recorder_settle(struct recorder *recorder, int wait_ms)
{
    join_ingest(recorder);
    ingest_finish(recorder->ingest);
    return recorder->failed || ingest_tend(recorder->ingest, wait_ms);
}

void recorder_skip_lines(struct recorder *recorder)
{
    recorder->skip_lines = true;
}

void recorder_embed(struct recorder *recorder, struct embed_limits limits,
                    bool (*should_stop)(void *context), void *context)
{
    struct embed_request request = { limits, ingest_file_lender(recorder->ingest),
                                     &recorder->stream.counts, should_stop, context };
    if (!recorder->failed && !recorder->skip_lines)
        embed_code_and_source(&recorder->builder, &request);
}

struct builder *recorder_builder(struct recorder *recorder)
{
    return &recorder->builder;
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
    if (recorder->failed) {
        *err = recorder->failure;
        return false;
    }
    add_live_totals(&recorder->builder, &recorder->sampler, recorder->options->target.kind);
    if (recorder->paused_ns)
        builder_fact_number(&recorder->builder, FACT_PAUSED_NS, recorder->paused_ns);
    return profile_stream_finish(&recorder->stream, err);
}

uint64_t recorder_bytes_written(const struct recorder *recorder)
{
    return recorder->stream.size;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    recorder_skip_lines(recorder);
    join_ingest(recorder);
    sampler_close(&recorder->sampler);
    ingest_free(recorder->ingest);
    profile_stream_close(&recorder->stream);
    backlog_free(recorder->backlog);
    builder_free(&recorder->builder);
    profile_free(recorder->builder.profile);
    close_fd(&recorder->stop_fd);
    free(recorder);
}
