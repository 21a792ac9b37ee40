#include "collector/live_schedule.h"

#include "core/base/io.h"

static void pass_to_ingest(void *ingest, const struct record *record)
{
    ingest_record(ingest, record);
}

void live_schedule_begin(struct live_schedule *live, struct builder *builder, struct ingest *ingest,
                         const struct sampler *sampler, const struct target *target)
{
    const struct switch_plan *plan = &sampler->plan.switches;
    *live = (struct live_schedule){ builder,
                                    ingest,
                                    plan,
                                    { pass_to_ingest, ingest },
                                    PTHREAD_MUTEX_INITIALIZER,
                                    .next_change = UINT64_MAX };
    if (plan->detail == SCHEDULE_NONE)
        return;
    struct schedule_options options = {
        .all_switches = target->kind == TARGET_CPUS && !target->cgroup && !plan->in_pid_namespace,
        .wakeups = plan->has_tracepoints,
        .some_tasks = target->kind == TARGET_THREADS || target->cgroup || target->no_inherit,
        .wall = plan->detail == SCHEDULE_WALL,
        .clock_event = sampler->plan.clock_event,
    };
    ingest_follow_schedule(ingest, &options);
    for (uint32_t i = 0; plan->has_tracepoints && i < SCHED_TRACEPOINTS; i++)
        sched_tracepoints_describe(&live->points, i, event_format(&plan->tracepoints[i].spec));
}

void live_schedule_free(struct live_schedule *live)
{
    sched_tracepoints_free(&live->points);
    vec_free(&live->changes);
}

void live_schedule_change(struct live_schedule *live, enum recording_phase phase)
{
    if (!live->ingest)
        return;
    pthread_mutex_lock(&live->lock);
    if (vec_push(&live->changes, (struct phase_change){ (uint64_t)monotonic_ns(), phase }))
        live->next_change = live->changes.items[0].time;
    pthread_mutex_unlock(&live->lock);
}

static void apply_change(struct live_schedule *live, struct phase_change change)
{
    if (change.phase == PHASE_RECORDING)
        ingest_resume_schedule(live->ingest);
    else
        ingest_suspend_schedule(live->ingest, change.time);
    if (change.phase == PHASE_OVER)
        ingest_end_schedule(live->ingest, change.time);
}

static void apply_changes_before(struct live_schedule *live, uint64_t time)
{
    while (live->next_change < time) {
        pthread_mutex_lock(&live->lock);
        struct phase_change *changes = live->changes.items, first = changes[0];
        memmove(changes, changes + 1, --live->changes.count * sizeof first);
        live->next_change = live->changes.count ? changes[0].time : UINT64_MAX;
        pthread_mutex_unlock(&live->lock);
        apply_change(live, first);
    }
}

/* A tracepoint's fields begin with its id. */
static void take_tracepoint(struct live_schedule *live, struct record *record)
{
    uint16_t id = 0;
    memcpy(&id, record->sample.raw, MIN(record->sample.raw_size, sizeof id));
    record->kind = RECORD_SAMPLE;
    for (record->event = 0; record->event < SCHED_TRACEPOINTS; record->event++)
        if (live->plan->tracepoints[record->event].attr.config == id)
            sched_tracepoints_take(&live->points, record);
}

void live_schedule_take(struct live_schedule *live, struct record *record)
{
    apply_changes_before(live, record->time);
    if (record->kind == RECORD_SCHED_TRACEPOINT) {
        take_tracepoint(live, record);
        return;
    }
    if (record->kind != RECORD_SAMPLE && live->plan->has_tracepoints)
        sched_tracepoints_take(&live->points, record);
    ingest_record(live->ingest, record);
}

void live_schedule_flush(struct live_schedule *live, uint64_t time)
{
    live->builder->failed |= live->points.failed;
    apply_changes_before(live, time);
    ingest_flush_schedule(live->ingest, time);
}

void live_schedule_end(struct live_schedule *live)
{
    live->builder->failed |= live->points.failed;
    apply_changes_before(live, UINT64_MAX);
}
