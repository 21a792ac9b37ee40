/* The source of samples, task records and context switches: perf events and their rings. */
#include "collector/sources/outbox.h"
#include "collector/sources/perf/perf_facts.h"
#include "collector/sources/source.h"
#include "core/base/io.h"

enum { CROWDED_THREADS_PER_CPU = 24 };
enum { WAITS_PER_WAKER = 5 }; /* the ratio of the limits on their stacks */

struct perf_source {
    struct recording *recording;
    struct sampler sampler;
    struct outbox pauses; /* RECORD_PAUSE and RECORD_RESUME, from the main thread */
};

static bool perf_source_open(void **source, struct recording *recording, struct error *err)
{
    struct perf_source *perf = calloc(1, sizeof *perf);
    if (!perf)
        return error_no_memory(err);
    *source = perf;
    perf->recording = recording;
    perf->pauses = OUTBOX_INIT;
    struct sampler *sampler = &perf->sampler;
    if (!sampler_open(sampler, &recording->target, recording->request, err))
        return false;
    recording->plan = &sampler->plan;
    recording->sampler = sampler;
    recording->target.ids = sampler->attached;
    recording->denied_pids = sampler->denied;
    recording->drop_foreign_tasks = sampler->sees_foreign_tasks;
    recording->drop_second_samples = sampler->may_sample_twice;
    recording->copies_chains = stack_copies_are_all_bpf(&sampler->copies);
    if (sampler->copies.bpf)
        recording->hints = &bpf_copier_memory(sampler->copies.bpf)->hints;
    vec_each(ring, &sampler->rings.all)
        if (!vec_push(&recording->wake_fds, (struct pollfd){ ring->fd, POLLIN }))
            return error_no_memory(err);
    return true;
}

static void track_thread_states(struct ingest *ingest, const struct sampling_plan *plan,
                                const struct target *target)
{
    const struct switch_plan *switches = &plan->switches;
    struct sched_options options = {
        .all_switches =
            target->kind == TARGET_CPUS && !target->cgroup && !switches->in_pid_namespace,
        .wakeups = switches->has_tracepoints,
        .some_tasks = target->kind == TARGET_THREADS || target->cgroup || target->no_inherit,
        .wall = switches->level == SCHED_LEVEL_WALL,
        .clock_event = plan->clock_event,
    };
    ingest_follow_schedule(ingest, &options);
    struct sched_tracepoints *points = ingest_tracepoints(ingest);
    points->is_enabled = switches->has_tracepoints;
    for (uint32_t i = 0; switches->has_tracepoints && i < SCHED_TRACEPOINTS; i++)
        sched_tracepoints_describe(points, i, event_format(&switches->tracepoints[i].spec));
}

static void perf_source_describe(void *source)
{
    struct perf_source *perf = source;
    struct ingest *ingest = perf->recording->ingest;
    const struct sampling_plan *plan = &perf->sampler.plan;
    perf_facts_describe(perf->recording->builder, &perf->sampler);
    bool has_kernel_frames = switch_plan_has_stacks(&plan->switches);
    for (uint32_t i = 0; i < plan->events.count; i++) {
        const struct planned_event *event = &plan->events.items[i];
        has_kernel_frames |= !event->attr.exclude_kernel;
        if (event->attr.sample_type & PERF_SAMPLE_RAW)
            ingest_describe_fields(ingest, i, event_format(&event->spec));
    }
    if (has_kernel_frames)
        ingest_load_kernel_symbols(ingest);
    if (plan->switches.level != SCHED_LEVEL_NONE)
        track_thread_states(ingest, plan, &perf->recording->target);
}

/* The events of a large target take a while to switch. The pause in the records covers all of that
 * time, so that no thread state is built from a partial set of switches. */
static void perf_source_set_paused(void *source, bool paused)
{
    struct perf_source *perf = source;
    if (paused) {
        outbox_post(&perf->pauses, &(struct record){ RECORD_PAUSE });
        event_set_control(&perf->sampler.events, EVENTS_PAUSE);
    } else {
        event_set_control(&perf->sampler.events, EVENTS_RESUME);
        outbox_post(&perf->pauses, &(struct record){ RECORD_RESUME });
    }
}

static bool perf_source_start(void *source, struct error *err)
{
    struct perf_source *perf = source;
    bool paused = perf->recording->request->starts_paused;
    if (paused && !outbox_post(&perf->pauses, &(struct record){ RECORD_PAUSE }))
        return error_no_memory(err);
    event_set_control(&perf->sampler.events, paused ? EVENTS_START_PAUSED : EVENTS_START);
    return true;
}

static void perf_source_follow_chains(void *source, uint32_t pid, const struct chain_layout *layout)
{
    const struct perf_source *perf = source;
    if (perf->sampler.copies.bpf)
        bpf_copier_follow(perf->sampler.copies.bpf, pid, layout);
}

static void enforce_stack_budgets(struct sampler *sampler, int64_t now)
{
    for (size_t i = 0; i < sampler->budgets.count; i++) {
        const struct ring *ring = rings_get(&sampler->rings, i, RING_WAIT_STACKS);
        struct stack_budget *waits = &sampler->budgets.items[i].waits;
        struct stack_budget *wakers = &sampler->budgets.items[i].wakers;
        uint64_t rate = sampler->wait_stack_rate;
        if (stack_budget_update(wakers, ring->waker_stacks, MAX(rate / WAITS_PER_WAKER, 1), now))
            event_set_allow(&sampler->events, USE_WAKER_STACKS, (int)ring->cpu, !wakers->is_spent);
        if (!stack_budget_update(waits, ring->samples, rate, now))
            continue;
        event_set_allow(&sampler->events, USE_WAIT_STACKS, (int)ring->cpu, !waits->is_spent);
        sampler->skipped_wait_stacks = true;
    }
}

static void perf_source_drain(void *source, struct drain_pass *pass)
{
    struct perf_source *perf = source;
    struct sampler *sampler = &perf->sampler;
    struct backlog *backlog = perf->recording->backlog;
    pass->saw_task_changes |= rings_drain(&sampler->rings, &sampler->plan.events, backlog);
    pass->is_crowded |= sampler->rings.tasks - sampler->rings.exits >
                        (int64_t)sampler->cpus.count * CROWDED_THREADS_PER_CPU;
    enforce_stack_budgets(sampler, pass->time);
    outbox_drain(&perf->pauses, backlog, (uint64_t)pass->time);
}

static void add_unreported_losses(struct sampler *sampler, struct backlog *backlog)
{
    /* Linux 7.3 also counts a clock's late ticks as lost. Those were never taken: they are
     * unsampled time, and no larger ring would help. */
    for (size_t i = 0; !sampler->rings.may_have_lost_samples && i < sampler->plan.events.count; i++)
        if (event_is_clock(&sampler->plan.events.items[i].spec))
            sampler->readings.items[i].lost = 0;
    sampler_add_dropped_samples(sampler);
    for (size_t role = 0; role < RING_WAIT_STACKS; role++) {
        struct record loss = {
            .kind = role == RING_SAMPLES ? RECORD_LOST_SAMPLES : RECORD_LOST_TASK_RECORDS,
            .cpu = ANY_CPU,
            .time = (uint64_t)monotonic_ns(),
            .lost = sampler_unreported_loss(sampler, role),
        };
        /* The kernel had no later record to report these with. */
        for (size_t i = role; i < sampler->rings.all.count; i += sampler->rings.roles) {
            const struct ring *ring = &sampler->rings.all.items[i];
            if (ring->full_until > ring->last_time)
                record_widen_loss(&loss, ring->last_time, ring->full_until);
        }
        if (loss.lost)
            backlog_add(backlog, &loss);
    }
}

static void perf_source_stop(void *source)
{
    struct perf_source *perf = source;
    struct sampler *sampler = &perf->sampler;
    struct backlog *backlog = perf->recording->backlog;
    outbox_drain(&perf->pauses, backlog, UINT64_MAX);
    backlog_add(backlog, &(struct record){ RECORD_END, .time = (uint64_t)monotonic_ns() });
    event_set_control(&sampler->events, EVENTS_STOP);
    event_set_read(&sampler->events, sampler->readings.items, sampler->readings.count);
    rings_drain(&sampler->rings, &sampler->plan.events, backlog);
    add_unreported_losses(sampler, backlog);
}

static void perf_source_add_facts(void *source)
{
    const struct perf_source *perf = source;
    const struct recording *recording = perf->recording;
    perf_facts_add_totals(recording->builder, &perf->sampler, recording->target.kind);
    perf_facts_add_wait_stack_losses(recording->builder, &perf->sampler,
                                     backlog_dropped_wait_stacks(recording->backlog));
}

static void perf_source_close(void *source)
{
    struct perf_source *perf = source;
    sampler_close(&perf->sampler);
    outbox_free(&perf->pauses);
    free(perf);
}

const struct source_type perf_source = {
    .open = perf_source_open,
    .describe = perf_source_describe,
    .start = perf_source_start,
    .drain = perf_source_drain,
    .set_paused = perf_source_set_paused,
    .follow_chains = perf_source_follow_chains,
    .stop = perf_source_stop,
    .add_facts = perf_source_add_facts,
    .close = perf_source_close,
};
