#include "collector/recorder.h"

#include "collector/blocked/watcher.h"
#include "collector/drainer.h"
#include "collector/events/sampler.h"
#include "collector/ingest.h"
#include "collector/live_schedule.h"
#include "collector/process/id_list.h"
#include "collector/process/priority.h"
#include "collector/process/proc_scan.h"
#include "collector/profile_stream.h"
#include "collector/recording_facts.h"
#include "collector/unrecorded.h"
#include "core/base/io.h"
#include "core/base/shortage.h"

#include <errno.h>
#include <pthread.h>

enum {
    BACKLOG_BYTES = 96 << 20,
    TEND_INTERVAL_MS = 100,
    FLUSH_INTERVAL_MS = 500,
};

struct recorder {
    const struct recorder_options *options;
    struct sampler sampler;
    struct target attached; /* the target, with the ids that the sampler attached to */
    struct backlog *backlog;
    struct stack_roots roots;
    struct drainer *drainer; /* NULL before the start and after the stop */
    pthread_t ingest_thread;
    bool ingesting;
    int64_t start_time;
    int64_t paused_since, paused_ns; /* the first is 0 while it samples */
    _Atomic int64_t stop_time;
    atomic_bool skip_lines, failed;
    struct live_schedule schedule;
    struct watcher *watcher;   /* NULL where no switches are recorded */
    uint64_t lost_wait_stacks; /* as the draining thread last saw */

    /* The ingest thread's own while it runs. */
    struct builder builder;
    struct ingest *ingest;
    struct unrecorded unrecorded; /* unused for whole CPUs, which cover every process */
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
    recorder->builder.profile = profile_new();
    recorder->roots.sp_index = arch_native()->sample_index[arch_native()->sp];
    recorder->backlog = backlog_new(BACKLOG_BYTES, &recorder->roots);
    if (!recorder->builder.profile || !recorder->backlog)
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
    for (uint32_t i = 0; i < events->count; i++)
        if (events->items[i].attr.sample_type & PERF_SAMPLE_RAW)
            ingest_describe_fields(recorder->ingest, i, event_format(&events->items[i].spec));
}

/* The events already run, so whatever changes during the scan also comes as a record. */
static void scan_existing_tasks(struct recorder *recorder)
{
    const struct target *target = &recorder->attached;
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
    watcher_add_notices(recorder->watcher, &recorder->builder);
    if (!recorder->failed && !profile_stream_flush(&recorder->stream, &recorder->failure))
        recorder->failed = true;
}

static void *ingest_records(void *context)
{
    struct recorder *recorder = context;
    pthread_setname_np(pthread_self(), "hearth-ingest");
    priority_raise();
    scan_existing_tasks(recorder);
    SCOPED(vec_release) record_vec records = { 0 };
    bool is_of_cpus = recorder->attached.kind == TARGET_CPUS;
    int64_t next_tend = recorder->start_time + TEND_INTERVAL_MS * NS_PER_MS;
    int64_t next_flush = recorder->start_time + FLUSH_INTERVAL_MS * NS_PER_MS;
    while (backlog_take(recorder->backlog, &records, MIN(next_tend, next_flush))) {
        vec_each(record, &records) {
            if (record != &vec_last(&records))
                record_prefetch(record[1]);
            if (!recorder->failed &&
                (is_of_cpus || unrecorded_take(&recorder->unrecorded, *record)))
                live_schedule_take(&recorder->schedule, *record);
        }
        if (ingest_take_short_wait_stack(recorder->ingest))
            watcher_survey_again(recorder->watcher);
        int64_t now = monotonic_ns();
        if (now >= next_tend) {
            ingest_tend(recorder->ingest, 0);
            next_tend = now + TEND_INTERVAL_MS * NS_PER_MS;
        }
        if (now >= next_flush) {
            live_schedule_flush(&recorder->schedule,
                                MIN(backlog_taken_until(recorder->backlog), (uint64_t)now));
            flush(recorder);
            next_flush = now + FLUSH_INTERVAL_MS * NS_PER_MS;
        }
    }
    live_schedule_end(&recorder->schedule);
    unrecorded_notice_hidden(&recorder->unrecorded);
    ingest_tend(recorder->ingest, 0);
    flush(recorder);
    return NULL;
}

static void deliver_watched(void *context, struct backlog *backlog, uint64_t time)
{
    struct recorder *recorder = context;
    uint64_t lost =
        recorder->sampler.rings.lost[RING_WAIT_STACKS] + backlog_dropped_wait_stacks(backlog);
    bool misses_stacks = lost != recorder->lost_wait_stacks;
    recorder->lost_wait_stacks = lost;
    vec_each(budget, &recorder->sampler.budgets)
        misses_stacks |= budget->is_spent;
    if (misses_stacks)
        watcher_stand_in(recorder->watcher, (int64_t)time);
    watcher_deliver(recorder->watcher, backlog, time);
}

static bool start_watcher(struct recorder *recorder, struct error *err)
{
    struct sampler *sampler = &recorder->sampler;
    const struct switch_plan *plan = &sampler->plan.switches;
    if (plan->detail == SCHEDULE_NONE)
        return true;
    struct watcher_options options = {
        &recorder->attached,
        &sampler->rings,
        &plan->switches.attr,
        .reads_found_stacks = plan->detail == SCHEDULE_WALL,
        .reads_every_wait = plan->detail == SCHEDULE_WALL && !switch_plan_has_stacks(plan),
        .reads_kernel_stacks = switch_plan_has_stacks(plan),
    };
    sampler->add_records = deliver_watched;
    sampler->adder_context = recorder;
    recorder->watcher = watcher_start(&options, err);
    return recorder->watcher != NULL;
}

static bool samples_kernel(const struct sampling_plan *plan)
{
    vec_each(event, &plan->events)
        if (!event->attr.exclude_kernel)
            return true;
    return switch_plan_has_stacks(&plan->switches);
}

static bool prepare_ingest(struct recorder *recorder, struct error *err)
{
    struct ingest_options options = {
        .host = arch_native(),
        .paths = &recorder->options->paths,
        .skip_lines = &recorder->skip_lines,
        .drop_foreign_tasks = recorder->sampler.sees_foreign_tasks,
        .drop_second_samples = recorder->sampler.may_sample_twice,
        .roots = &recorder->roots,
    };
    recorder->ingest = ingest_new(&recorder->builder, &options, err);
    if (recorder->ingest && samples_kernel(&recorder->sampler.plan))
        ingest_load_kernel_symbols(recorder->ingest);
    return recorder->ingest != NULL;
}

bool recorder_start(struct recorder *recorder, int output_fd, struct error *err)
{
    if (!prepare_ingest(recorder, err))
        return false;
    recorder->start_time = monotonic_ns();
    ingest_set_time_origin(recorder->ingest, (uint64_t)recorder->start_time);
    describe_live_recording(&recorder->builder, &recorder->sampler, recorder->options->description,
                            recorder->start_time);
    if (recorder->options->commit && recorder->options->commit[0])
        builder_fact_text(&recorder->builder, FACT_COMMIT, recorder->options->commit);
    recorder->attached = recorder->options->target;
    recorder->attached.ids = recorder->sampler.attached;
    recorder->unrecorded.builder = &recorder->builder;
    unrecorded_begin(&recorder->unrecorded, &recorder->sampler.attached,
                     &recorder->sampler.refused);
    live_schedule_begin(&recorder->schedule, &recorder->builder, recorder->ingest,
                        &recorder->sampler, &recorder->options->target);
    if (!profile_stream_open(&recorder->stream, &recorder->builder, output_fd, err) ||
        !profile_stream_flush(&recorder->stream, err) || !start_watcher(recorder, err) ||
        !(recorder->drainer = drainer_start(&recorder->sampler, recorder->backlog, err)))
        return false;
    describe_fields(recorder);
    bool paused = recorder->options->sampling.starts_paused;
    recorder->paused_since = paused ? recorder->start_time : 0;
    if (paused)
        live_schedule_change(&recorder->schedule, PHASE_PAUSED);
    event_set_order(&recorder->sampler.events, paused ? EVENTS_START_PAUSED : EVENTS_START);
    if (!paused && recorder->options->target.kind != TARGET_COMMAND)
        watcher_survey(recorder->watcher);
    errno = pthread_create(&recorder->ingest_thread, NULL, ingest_records, recorder);
    recorder->ingesting = errno == 0;
    return recorder->ingesting || error_errno(err, "cannot start a thread; check `ulimit -u`");
}

bool recorder_is_paused(const struct recorder *recorder)
{
    return recorder->paused_since != 0;
}

void recorder_set_paused(struct recorder *recorder, bool paused)
{
    if (paused == recorder_is_paused(recorder))
        return;
    if (paused)
        live_schedule_change(&recorder->schedule, PHASE_PAUSED);
    event_set_order(&recorder->sampler.events, paused ? EVENTS_PAUSE : EVENTS_RESUME);
    int64_t now = monotonic_ns();
    if (!paused) {
        live_schedule_change(&recorder->schedule, PHASE_RECORDING);
        watcher_survey(recorder->watcher);
    }
    recorder->paused_ns += paused ? 0 : now - recorder->paused_since;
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
    live_schedule_change(&recorder->schedule, PHASE_OVER);
    watcher_stop(recorder->watcher);
    drainer_stop(recorder->drainer);
    recorder->drainer = NULL;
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

void recorder_set_target_time(struct recorder *recorder, struct cpu_times used)
{
    builder_fact_number(&recorder->builder, FACT_SYSTEM_TIME_NS, used.system_ns);
    if (unrecorded_has_any(&recorder->unrecorded))
        builder_fact_number(&recorder->builder, FACT_CPU_TIME_NS, used.user_ns + used.system_ns);
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
    if (recorder->failed) {
        *err = recorder->failure;
        return false;
    }
    add_live_totals(&recorder->builder, &recorder->sampler, recorder->options->target.kind);
    explain_missing_wait_stacks(&recorder->builder, &recorder->sampler,
                                backlog_dropped_wait_stacks(recorder->backlog));
    if (recorder->paused_ns)
        builder_fact_number(&recorder->builder, FACT_PAUSED_NS, recorder->paused_ns);
    if (shortages_of_process())
        builder_notice(&recorder->builder, "out_of_memory",
                       "hearth ran out of memory while it recorded, so samples, frames or names "
                       "may be missing.",
                       "Free some memory or raise its limit, and record again.");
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
    watcher_free(recorder->watcher);
    sampler_close(&recorder->sampler);
    live_schedule_free(&recorder->schedule);
    ingest_free(recorder->ingest);
    unrecorded_free(&recorder->unrecorded);
    profile_stream_close(&recorder->stream);
    backlog_free(recorder->backlog);
    builder_free(&recorder->builder);
    profile_free(recorder->builder.profile);
    free(recorder);
}
