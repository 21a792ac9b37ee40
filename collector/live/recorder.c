#include "collector/live/recorder.h"

#include "collector/host/live_host.h"
#include "collector/live/drainer.h"
#include "collector/live/forgetting.h"
#include "collector/live/profile_stream.h"
#include "collector/live/rotation.h"
#include "collector/live/unrecorded.h"
#include "collector/proc/proc.h"
#include "collector/services/labeller.h"
#include "collector/sources/priority.h"
#include "collector/sources/source.h"
#include "core/base/io.h"
#include "core/base/oom.h"

#include <errno.h>
#include <pthread.h>
#include <sys/utsname.h>

enum {
    BACKLOG_BYTES = 96 << 20,
    POLL_INTERVAL_MS = 100,
    FLUSH_INTERVAL_MS = 500,
};

struct recorder {
    const struct recorder_options *options;
    struct recording recording;
    source_vec sources;
    struct stack_roots roots;
    struct drainer *drainer; /* NULL before the start and after the stop */
    pthread_t ingest_thread;
    bool ingesting;
    int64_t start_time;
    int64_t paused_since; /* 0 unless paused */
    int64_t paused_ns;
    _Atomic int64_t stop_time;
    atomic_bool skip_lines, failed;

    /* While the ingest thread runs, only it uses these. */
    struct builder builder;
    struct host *host;
    struct ingest *ingest;
    struct unrecorded unrecorded; /* unused for whole CPUs, which cover every process */
    struct profile_stream stream; /* unused with a rotation */
    struct rotation *rotation;    /* NULL for a recording to a file */
    struct labeller *labeller;    /* NULL unless samples get labels */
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
    recorder->builder.profile = profile_new();
    recorder->roots.sp_index = arch_native()->sample_index[arch_native()->sp];
    recorder->recording = (struct recording){
        .request = &options->sampling,
        .target = options->target,
        .backlog = backlog_new(BACKLOG_BYTES, &recorder->roots),
        .builder = &recorder->builder,
    };
    if (!recorder->builder.profile || !recorder->recording.backlog)
        error_no_memory(err);
    else if (sources_open(&recorder->sources, &recorder->recording, err))
        return recorder;
    recorder_free(recorder);
    return NULL;
}

const struct sampling_plan *recorder_plan(const struct recorder *recorder)
{
    return recorder->recording.plan;
}

/* The sources are already running, so whatever changes during the scan also arrives as a record. */
static void scan_existing_tasks(struct recorder *recorder)
{
    const struct target *target = &recorder->recording.target;
    SCOPED(vec_release) u32_vec everything = { 0 };
    SCOPED(map_free) struct map scanned = { 0 };
    if (target->kind == TARGET_CPUS && proc_list_processes(&everything)) {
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

static void forget_stacks_if_many(struct recorder *recorder)
{
    SCOPED(old_rows_free) struct old_rows old = { 0 };
    if (recorder->failed || !profile_stream_has_many_stacks(&recorder->stream) ||
        !old_rows_take(&old, &recorder->builder, FORGET_STACKS))
        return;
    profile_stream_carry_over(&recorder->stream, &old.copier);
    ingest_carry_over(recorder->ingest, FORGET_STACKS, &old.copier);
}

static void show_to_sources(struct recorder *recorder, struct record *record)
{
    vec_each(source, &recorder->sources) {
        if (source->type->before_record)
            source->type->before_record(source->state, record);
        if (source->type->complete_sample && record->kind == RECORD_SAMPLE)
            source->type->complete_sample(source->state, record);
    }
}

static void ingest_batch(struct recorder *recorder, const record_vec *records)
{
    bool covers_all = recorder->recording.target.kind == TARGET_CPUS;
    if (backlog_is_filling(recorder->recording.backlog))
        ingest_unwind_early(recorder->ingest, records->items, records->count);
    vec_each(record, records) {
        if (record != &vec_last(records))
            record_prefetch(record[1]);
        show_to_sources(recorder, *record);
        if ((*record)->kind == RECORD_CGROUP && recorder->labeller)
            labeller_note_cgroup(recorder->labeller, *record);
        if (!recorder->failed && (covers_all || unrecorded_take(&recorder->unrecorded, *record)))
            ingest_record(recorder->ingest, *record);
    }
    vec_each(source, &recorder->sources)
        if (source->type->after_batch)
            source->type->after_batch(source->state);
}

static void *run_ingest_thread(void *context)
{
    struct recorder *recorder = context;
    struct backlog *backlog = recorder->recording.backlog;
    pthread_setname_np(pthread_self(), "hearth-ingest");
    priority_raise();
    scan_existing_tasks(recorder);
    SCOPED(vec_release) record_vec records = { 0 };
    ingest_batch(recorder, &records); /* The sources learn what the scan found. */
    int64_t next_poll = recorder->start_time + POLL_INTERVAL_MS * NS_PER_MS;
    int64_t next_flush = recorder->start_time + FLUSH_INTERVAL_MS * NS_PER_MS;
    for (bool has_more = true; has_more;) {
        has_more = backlog_take(backlog, &records, MIN(next_poll, next_flush));
        ingest_batch(recorder, &records);
        int64_t now = monotonic_ns();
        uint64_t ingested_until = MIN(backlog_taken_until(backlog), (uint64_t)now);
        if (now >= next_poll) {
            ingest_poll(recorder->ingest, 0);
            if (recorder->rotation && !recorder->stop_time)
                rotation_poll(recorder->rotation, (int64_t)ingested_until);
            next_poll = now + POLL_INTERVAL_MS * NS_PER_MS;
        }
        if (now >= next_flush) {
            ingest_flush_schedule(recorder->ingest, ingested_until);
            if (!recorder->rotation) {
                flush(recorder);
                forget_stacks_if_many(recorder);
            }
            next_flush = now + FLUSH_INTERVAL_MS * NS_PER_MS;
        }
    }
    if (recorder->rotation) {
        rotation_finish(recorder->rotation, recorder->stop_time);
        return NULL;
    }
    unrecorded_notice_hidden(&recorder->unrecorded);
    ingest_poll(recorder->ingest, 0);
    flush(recorder);
    return NULL;
}

static void describe_machine(struct builder *builder)
{
    struct utsname machine = { 0 };
    uname(&machine);
    builder_fact_text(builder, FACT_HOST, machine.nodename);
    builder_fact_text(builder, FACT_KERNEL, machine.release);
    builder_fact_text(builder, FACT_ARCH, machine.machine);
    builder_fact_text(builder, FACT_RECORDER, "hearth " HEARTH_VERSION);
    builder_fact_number(builder, FACT_CPUS, sysconf(_SC_NPROCESSORS_ONLN));
    builder_fact_number(builder, FACT_AS_ROOT, geteuid() == 0);
}

static void start_clock(struct recorder *recorder)
{
    int64_t start_unix_ns = unix_ns_now();
    recorder->start_time = monotonic_ns();
    if (recorder->options->sampling.starts_paused)
        recorder->paused_since = recorder->start_time;
    ingest_set_time_origin(recorder->ingest, (uint64_t)recorder->start_time);
    builder_fact_number(&recorder->builder, FACT_START_UNIX_NS, start_unix_ns);
    builder_fact_number(&recorder->builder, FACT_START_MONOTONIC_NS, recorder->start_time);
}

static void follow_chains(void *context, uint32_t pid, const struct chain_layout *layout)
{
    struct recorder *recorder = context;
    vec_each(source, &recorder->sources)
        if (source->type->follow_chains)
            source->type->follow_chains(source->state, pid, layout);
}

static bool begin_profile(struct recorder *recorder, struct error *err)
{
    const struct recorder_options *options = recorder->options;
    struct recording *recording = &recorder->recording;
    recorder->host = live_host_new(&options->paths);
    if (!recorder->host)
        return error_no_memory(err);
    struct ingest_options ingest_options = {
        .arch = arch_native(),
        .host = recorder->host,
        .skip_lines = &recorder->skip_lines,
        .drop_foreign_tasks = recording->drop_foreign_tasks,
        .drop_second_samples = recording->drop_second_samples,
        .only_sampled_processes =
            options->sampling.only_sampled_processes || recording->target.cgroup ||
            (recording->target.kind == TARGET_CPUS && recording->target.cpus.count),
        .roots = &recorder->roots,
        .hints = recording->hints,
        .chains = { follow_chains, recorder },
        .labels = { recorder->labeller ? labeller_find : NULL, recorder->labeller },
    };
    recorder->ingest = recording->ingest = ingest_new(&recorder->builder, &ingest_options, err);
    if (!recorder->ingest)
        return false;
    builder_fact_text(&recorder->builder, FACT_COMMAND, options->description);
    if (options->commit && options->commit[0])
        builder_fact_text(&recorder->builder, FACT_COMMIT, options->commit);
    describe_machine(&recorder->builder);
    vec_each(source, &recorder->sources)
        if (source->type->describe)
            source->type->describe(source->state);
    recorder->unrecorded.builder = &recorder->builder;
    unrecorded_begin(&recorder->unrecorded, &recording->target.ids, &recording->denied_pids);
    start_clock(recorder);
    return true;
}

static bool start_threads(struct recorder *recorder, struct error *err)
{
    recorder->drainer = drainer_start(&recorder->sources, &recorder->recording, err);
    if (!recorder->drainer)
        return false;
    vec_each(source, &recorder->sources)
        if (!source->type->start(source->state, err))
            return false;
    errno = pthread_create(&recorder->ingest_thread, NULL, run_ingest_thread, recorder);
    if (errno != 0)
        return error_errno(err, "cannot start a thread; check `ulimit -u`");
    recorder->ingesting = true;
    return true;
}

bool recorder_start(struct recorder *recorder, int output_fd, struct error *err)
{
    return begin_profile(recorder, err) &&
           profile_stream_open(&recorder->stream, &recorder->builder, output_fd, err) &&
           profile_stream_flush(&recorder->stream, err) && start_threads(recorder, err);
}

bool recorder_start_rotating(struct recorder *recorder, const struct rotation_options *options,
                             struct error *err)
{
    recorder->labeller = options->labels ? labeller_new(&recorder->builder, options->labels) : NULL;
    if (options->labels && !recorder->labeller)
        return error_no_memory(err);
    if (!begin_profile(recorder, err))
        return false;
    struct rotation_parts parts = { .builder = &recorder->builder,
                                    .ingest = recorder->ingest,
                                    .unrecorded = &recorder->unrecorded,
                                    .labeller = recorder->labeller,
                                    .origin = recorder->start_time };
    recorder->rotation = rotation_new(options, parts);
    return recorder->rotation ? start_threads(recorder, err) : error_no_memory(err);
}

enum segment_wait recorder_take_segment(struct recorder *recorder, int wait_ms,
                                        struct profile **segment, struct error *err)
{
    enum mailbox_state state;
    *segment = mailbox_take(rotation_mailbox(recorder->rotation), wait_ms, &state);
    if (*segment)
        return SEGMENT_TAKEN;
    if (state != MAILBOX_FAILED)
        return state == MAILBOX_OPEN ? SEGMENT_NOT_YET : SEGMENTS_ENDED;
    error_no_memory(err);
    return SEGMENTS_FAILED;
}

bool recorder_is_paused(const struct recorder *recorder)
{
    return recorder->paused_since != 0;
}

void recorder_set_paused(struct recorder *recorder, bool paused)
{
    if (paused == recorder_is_paused(recorder))
        return;
    vec_each(source, &recorder->sources)
        if (source->type->set_paused)
            source->type->set_paused(source->state, paused);
    int64_t now = monotonic_ns();
    if (!paused)
        recorder->paused_ns += now - recorder->paused_since;
    recorder->paused_since = paused ? now : 0;
}

bool recorder_failed(const struct recorder *recorder)
{
    return recorder->failed;
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder->drainer)
        return;
    drainer_stop(recorder->drainer);
    recorder->drainer = NULL;
    vec_each(source, &recorder->sources)
        source->type->stop(source->state);
    recorder->stop_time = monotonic_ns();
    if (recorder_is_paused(recorder))
        recorder->paused_ns += recorder->stop_time - recorder->paused_since;
    backlog_close(recorder->recording.backlog);
}

static void join_ingest(struct recorder *recorder)
{
    recorder_stop(recorder);
    if (recorder->ingesting)
        pthread_join(recorder->ingest_thread, NULL);
    recorder->ingesting = false;
}

void recorder_note_survivors(struct recorder *recorder, u32_vec *pids)
{
    join_ingest(recorder);
    unrecorded_notice_survivors(&recorder->unrecorded, pids);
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
    return recorder->failed || ingest_poll(recorder->ingest, wait_ms);
}

void recorder_skip_lines(struct recorder *recorder)
{
    recorder->skip_lines = true;
}

void recorder_embed(struct recorder *recorder, struct embed_limits limits,
                    bool (*should_stop)(void *context), void *context)
{
    struct embed_request request = { .limits = limits,
                                     .provider = ingest_module_provider(recorder->ingest),
                                     .earlier_samples = &recorder->stream.counts,
                                     .should_stop = should_stop,
                                     .context = context,
                                     .scripts = ingest_script_files(recorder->ingest) };
    if (!recorder->failed && !recorder->skip_lines)
        embed_code_and_source(&recorder->builder, &request);
}

struct builder *recorder_builder(struct recorder *recorder)
{
    return &recorder->builder;
}

void recorder_set_target_time(struct recorder *recorder, struct cpu_times used)
{
    builder_fact_number(&recorder->builder, FACT_SYSTEM_TIME_NS, used.system_ns);
    if (unrecorded_has_any(&recorder->unrecorded))
        builder_fact_number(&recorder->builder, FACT_CPU_TIME_NS, used.user_ns + used.system_ns);
}

void recorder_set_target_peak(struct recorder *recorder, int64_t bytes)
{
    const struct profile *profile = recorder->builder.profile;
    process_id last = (process_id)profile->processes.count - 1;
    bool is_alone = last && !recorder->recording.target.no_inherit &&
                    !unrecorded_has_any(&recorder->unrecorded);
    for (process_id row = 1; row < last; row++)
        is_alone &= profile->processes.items[row].pid == profile->processes.items[last].pid;
    struct process_fact peak = { .time = recorder->written_duration,
                                 .number = bytes,
                                 .process = last,
                                 .kind = PROCESS_PEAK_RSS };
    if (is_alone)
        builder_row(&recorder->builder, TABLE_PROCESS_FACTS, &peak);
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
    if (recorder->failed) {
        *err = recorder->failure;
        return false;
    }
    vec_each(source, &recorder->sources)
        if (source->type->add_facts)
            source->type->add_facts(source->state);
    if (recorder->paused_ns)
        builder_fact_number(&recorder->builder, FACT_PAUSED_NS, recorder->paused_ns);
    if (oom_process_count())
        notice_out_of_memory(&recorder->builder);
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
    if (recorder->rotation)
        mailbox_close(rotation_mailbox(recorder->rotation), MAILBOX_CLOSED);
    join_ingest(recorder);
    rotation_free(recorder->rotation);
    labeller_free(recorder->labeller);
    sources_close(&recorder->sources);
    vec_free(&recorder->recording.wake_fds);
    ingest_free(recorder->ingest);
    live_host_free(recorder->host);
    unrecorded_free(&recorder->unrecorded);
    profile_stream_close(&recorder->stream);
    backlog_free(recorder->recording.backlog);
    builder_free(&recorder->builder);
    profile_free(recorder->builder.profile);
    free(recorder);
}
