#include "collector/sched/state_tracker.h"

#include "collector/sched/state_writer.h"

#include <string.h>

static const int64_t pending_ns = 100 * NS_PER_MS;
static const int64_t no_gap = INT64_MAX;
enum { MAX_CPUS = 1 << 16 };

struct sched_thread {
    uint32_t pid, tid;
    struct interval current; /* the current state: kind 0 after exit; duration is unused */
    bool is_presumed;        /* the current state was read from /proc, not recorded */
    bool is_new_child, is_exiting;
    bool was_woken_early; /* by `early_waker`, while it was still on its CPU */
    thread_id early_waker;
    stack_id early_waker_stack;
    stack_id next_wait_stack;
    stack_id sampled_stack; /* the latest sample since it last blocked, or 0 */
    int64_t sampled_at, sample_period, left_at;
    struct thread_output output;
};

struct pending_interval {
    struct interval interval;
    int64_t gap_from;
    uint32_t thread;
    bool is_last;
};

struct cpu_state {
    int64_t last_activity;
    uint32_t running_tid; /* the tid that was last switched in, or 0 */
};

struct state_tracker {
    struct builder *builder;
    struct sched_options options;
    struct state_writer writer;
    VEC(struct sched_thread) threads;
    u32_vec free_threads;
    struct map thread_by_tid;
    VEC(struct pending_interval) pending; /* in the order in which they ended */
    VEC(struct cpu_state) cpus;
    bool is_paused;
};

struct state_tracker *tracker_new(struct builder *builder, const struct sched_options *options)
{
    struct state_tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker)
        return NULL;
    tracker->builder = builder;
    tracker->options = *options;
    state_writer_open(&tracker->writer, builder, options->wall);
    builder_fact_number(builder, FACT_ALL_SWITCHES, options->all_switches);
    builder_fact_number(builder, FACT_WAKEUPS, options->wakeups);
    return tracker;
}

void tracker_free(struct state_tracker *tracker)
{
    if (!tracker)
        return;
    vec_each(thread, &tracker->threads)
        thread_output_free(&thread->output);
    state_writer_free(&tracker->writer);
    vec_free(&tracker->threads);
    vec_free(&tracker->free_threads);
    map_free(&tracker->thread_by_tid);
    vec_free(&tracker->pending);
    vec_free(&tracker->cpus);
    free(tracker);
}

static struct sched_thread *find_thread(const struct state_tracker *tracker, uint32_t tid)
{
    uint32_t index = map_get(&tracker->thread_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &tracker->threads.items[index];
}

bool tracker_follows(const struct state_tracker *tracker, uint32_t tid)
{
    return find_thread(tracker, tid) != NULL;
}

/* Returns NULL for an impossible CPU number, or if memory runs out. */
static struct cpu_state *get_cpu(struct state_tracker *tracker, uint32_t cpu)
{
    if (cpu >= MAX_CPUS)
        return NULL;
    if (cpu >= tracker->cpus.count && !vec_resize(&tracker->cpus, (size_t)cpu + 1)) {
        tracker->builder->failed = true;
        return NULL;
    }
    return &tracker->cpus.items[cpu];
}

static struct sched_thread *thread_running_on(struct state_tracker *tracker, uint32_t cpu)
{
    const struct cpu_state *state = get_cpu(tracker, cpu);
    if (!state || !state->running_tid)
        return NULL;
    struct sched_thread *thread = find_thread(tracker, state->running_tid);
    if (!thread || thread->current.state.kind != THREAD_RUNNING)
        return NULL;
    return thread->current.state.cpu == cpu ? thread : NULL;
}

static bool is_asleep(uint32_t kind)
{
    return kind == THREAD_SLEEPING || kind == THREAD_IO_WAIT;
}

/* Returns the part of the current interval before `time`, and leaves the rest as the current
 * one. */
static struct interval split_interval(struct sched_thread *thread, int64_t time)
{
    struct interval part = thread->current;
    part.state.duration = MAX(time - part.state.time, 0);
    thread->current.state.time += part.state.duration;
    thread->current.begins_wait &= part.state.duration == 0;
    thread->current.period = 0;
    return part;
}

static void finish_interval(struct state_tracker *tracker, struct sched_thread *thread,
                            int64_t time, bool is_last)
{
    struct pending_interval pending = { .interval = split_interval(thread, time),
                                        .gap_from = no_gap,
                                        .thread = (uint32_t)(thread - tracker->threads.items),
                                        .is_last = is_last };
    /* A scheduling delay of zero still counts towards the latency statistics. */
    if (pending.interval.state.duration || pending.interval.period || is_last ||
        pending.interval.state.kind == THREAD_RUNNABLE)
        tracker->builder->failed |= !vec_push(&tracker->pending, pending);
}

static void enter_state(struct state_tracker *tracker, struct sched_thread *thread, int64_t time,
                        uint32_t kind)
{
    finish_interval(tracker, thread, time, false);
    thread->current.state.kind = kind;
    thread->current.is_paused = thread->is_presumed = thread->is_new_child = false;
}

static void mark_unknown(struct sched_thread *thread)
{
    thread->current.state.kind = THREAD_UNKNOWN;
    thread->next_wait_stack = thread->sampled_stack = 0;
}

static void end_thread(struct state_tracker *tracker, struct sched_thread *thread, int64_t time)
{
    finish_interval(tracker, thread, time, true);
    thread->current.state.kind = 0;
    map_remove(&tracker->thread_by_tid, thread->tid);
}

/* Returns the event's thread, or NULL if nothing is being tracked. A new thread starts in the
 * unknown state. */
static struct sched_thread *get_thread(struct state_tracker *tracker, struct thread_event event)
{
    if (tracker->is_paused || tracker->builder->failed)
        return NULL;
    struct sched_thread *thread = find_thread(tracker, event.tid);
    if (thread) {
        if (thread->current.state.thread != event.row) {
            finish_interval(tracker, thread, event.time, false);
            thread->current.state.thread = event.row;
        }
        return thread;
    }
    bool reuses = tracker->free_threads.count > 0;
    uint32_t index = reuses ? vec_last(&tracker->free_threads) : (uint32_t)tracker->threads.count;
    if ((!reuses && !vec_resize(&tracker->threads, (size_t)index + 1)) ||
        !map_put(&tracker->thread_by_tid, event.tid, index)) {
        tracker->builder->failed = true;
        return NULL;
    }
    tracker->free_threads.count -= reuses;
    thread = &tracker->threads.items[index];
    *thread = (struct sched_thread){
        .pid = event.pid,
        .tid = event.tid,
        .current.state = { .time = event.time,
                           .thread = event.row,
                           .kind = THREAD_UNKNOWN,
                           .cpu = event.cpu },
    };
    return thread;
}

static void begin_running(struct state_tracker *tracker, struct sched_thread *thread,
                          struct thread_event event)
{
    /* A thread makes no progress while it is preempted, so its latest sample stays current. */
    if (thread->current.state.kind == THREAD_RUNNABLE && thread->sampled_stack)
        thread->sampled_at = event.time - MAX(thread->left_at - thread->sampled_at, 0);
    else
        thread->sampled_stack = 0;
    enter_state(tracker, thread, event.time, THREAD_RUNNING);
    thread->current.state.cpu = event.cpu;
    thread->current.state.stack = thread->next_wait_stack = 0;
    thread->was_woken_early = false;
    struct cpu_state *cpu_state = get_cpu(tracker, event.cpu);
    if (cpu_state)
        cpu_state->running_tid = event.tid;
}

/* Handles evidence other than a switch that a thread is running. Such evidence can also arrive just
 * after a switch out. */
static void note_running(struct state_tracker *tracker, struct sched_thread *thread,
                         struct thread_event event)
{
    if (thread->is_presumed && thread->current.state.kind == THREAD_RUNNING)
        thread->current.state.cpu = event.cpu;
    else if (thread->is_presumed)
        mark_unknown(thread);
    if (thread->is_presumed || thread->current.state.kind == THREAD_UNKNOWN)
        begin_running(tracker, thread, event);
}

void tracker_fork(struct state_tracker *tracker, struct thread_event child)
{
    struct sched_thread *thread = find_thread(tracker, child.tid);
    if (thread) {
        mark_unknown(thread);
        end_thread(tracker, thread, thread->current.state.time);
    }
    thread = get_thread(tracker, child);
    if (!thread || tracker->options.some_cpus)
        return;
    thread->current.state.kind = THREAD_RUNNABLE;
    thread->current.begins_wait = thread->is_new_child = true;
}

void tracker_rename(struct state_tracker *tracker, struct thread_event event, bool by_exec)
{
    /* A thread that calls exec takes the main thread's id, and no exit is reported for its own. */
    struct sched_thread *caller = by_exec ? thread_running_on(tracker, event.cpu) : NULL;
    if (caller && caller->pid == event.pid && caller->tid != event.tid)
        end_thread(tracker, caller, event.time);
    struct sched_thread *thread =
        by_exec || find_thread(tracker, event.tid) ? get_thread(tracker, event) : NULL;
    if (thread && by_exec)
        note_running(tracker, thread, event);
}

void tracker_exit(struct state_tracker *tracker, struct thread_event event)
{
    struct sched_thread *thread = find_thread(tracker, event.tid);
    if (!thread)
        return;
    if (thread->current.state.kind != THREAD_RUNNING)
        mark_unknown(thread);
    if (tracker->options.all_switches && thread->current.state.kind == THREAD_RUNNING)
        thread->is_exiting = true;
    else
        end_thread(tracker, thread, event.time);
}

void tracker_found_state(struct state_tracker *tracker, struct thread_event event,
                         enum thread_state_kind kind)
{
    struct sched_thread *thread = tracker->options.some_cpus ? NULL : get_thread(tracker, event);
    if (!thread || thread->current.state.kind != THREAD_UNKNOWN)
        return;
    enter_state(tracker, thread, event.time, kind);
    thread->current.state.stack = 0;
    thread->current.begins_wait = thread->is_presumed = true;
}

void tracker_switch_in(struct state_tracker *tracker, struct thread_event event)
{
    tracker_note_cpu_activity(tracker, event.cpu, event.time);
    struct sched_thread *before =
        tracker->options.all_switches ? thread_running_on(tracker, event.cpu) : NULL;
    if (before)
        mark_unknown(before);
    struct sched_thread *thread = get_thread(tracker, event);
    if (!thread)
        return;
    /* A wake-up can arrive between a thread's decision to sleep and its switch out. No second
     * wake-up follows then. */
    struct thread_state *current = &thread->current.state;
    if (thread->was_woken_early && is_asleep(current->kind)) {
        current->kind = THREAD_RUNNABLE;
        tracker->builder->failed |=
            !vec_push(&tracker->builder->profile->wakeups,
                      (struct wakeup){ current->time, thread->early_waker, event.row,
                                       thread->early_waker_stack });
    }
    /* /proc shows a thread that waits for a CPU as running. */
    if (thread->current.state.kind == THREAD_RUNNING && thread->is_presumed)
        thread->current.state.kind = THREAD_RUNNABLE;
    else if (thread->current.state.kind == THREAD_RUNNING)
        mark_unknown(thread);
    begin_running(tracker, thread, event);
}

static bool lacks_script(const struct profile *profile, stack_id stack)
{
    for (; stack; stack = profile->stacks.items[stack].caller) {
        function_id function =
            profile_physical_function(profile, profile->stacks.items[stack].location);
        string_id name = profile->functions.items[function].linkage_name;
        if (strcmp(profile_string(profile, name), UNREAD_SCRIPT_NAME) == 0)
            return true;
    }
    return false;
}

/* A script's functions matter more than the outer native frames. */
static bool is_better_stack(const struct profile *profile, stack_id stack, stack_id other)
{
    if (!other)
        return true;
    if (lacks_script(profile, stack) != lacks_script(profile, other))
        return lacks_script(profile, other);
    return profile_stack_is_cut(profile, other) && !profile_stack_is_cut(profile, stack);
}

void tracker_switch_out(struct state_tracker *tracker, struct thread_event event,
                        enum thread_state_kind next)
{
    tracker_note_cpu_activity(tracker, event.cpu, event.time);
    struct sched_thread *thread =
        event.row ? get_thread(tracker, event) : thread_running_on(tracker, event.cpu);
    if (!thread)
        return;
    stack_id stack = thread->next_wait_stack;
    /* A thread is preempted at an arbitrary point, so its latest sample is a good stack for the
     * wait. */
    if (next == THREAD_RUNNABLE && thread->sampled_stack &&
        (event.time - thread->sampled_at) / 2 <= thread->sample_period &&
        (!stack || lacks_script(tracker->builder->profile, stack)))
        stack = thread->sampled_stack;
    if (thread->is_presumed && !is_asleep(thread->current.state.kind))
        thread->current.state.kind = THREAD_RUNNING;
    else if (thread->current.state.kind != THREAD_RUNNING)
        mark_unknown(thread);
    thread->current.state.cpu = event.cpu;
    /* A thread can still be preempted, or wait uninterruptibly, after its exit record. */
    if (!next || !event.row || (thread->is_exiting && next == THREAD_SLEEPING)) {
        end_thread(tracker, thread, event.time);
        return;
    }
    enter_state(tracker, thread, event.time, tracker->options.some_cpus ? THREAD_UNKNOWN : next);
    thread->current.state.stack = stack;
    thread->current.begins_wait = true;
    thread->next_wait_stack = 0;
    thread->sampled_stack = next == THREAD_RUNNABLE ? thread->sampled_stack : 0;
    thread->left_at = event.time;
}

/* A wake-up comes with and without its stack, in either order. Few others can come between. */
static void add_stack_to_wakeup(struct state_tracker *tracker, struct wakeup whole)
{
    enum { MAX_BETWEEN = 16 };
    const struct profile *profile = tracker->builder->profile;
    size_t count = profile->wakeups.count;
    for (size_t row = count - MIN(count, (size_t)MAX_BETWEEN); row < count; row++) {
        struct wakeup *wakeup = &profile->wakeups.items[row];
        if (wakeup->time == whole.time && wakeup->waker == whole.waker &&
            wakeup->woken == whole.woken)
            wakeup->stack = whole.stack;
    }
}

void tracker_wake(struct state_tracker *tracker, struct thread_event event, thread_id waker,
                  stack_id stack)
{
    bool is_known = find_thread(tracker, event.tid);
    struct sched_thread *thread = tracker->options.some_cpus ? NULL : get_thread(tracker, event);
    if (!thread)
        return;
    if (thread->is_new_child)
        thread->current.state.kind = THREAD_SLEEPING;
    /* The kernel also wakes threads that have not left their CPU yet, to no effect. */
    uint32_t kind = thread->current.state.kind;
    if (stack || !thread->was_woken_early || thread->early_waker != waker)
        thread->early_waker_stack = stack;
    thread->was_woken_early = kind == THREAD_RUNNING;
    thread->early_waker = waker;
    if (stack && kind == THREAD_RUNNABLE)
        add_stack_to_wakeup(tracker,
                            (struct wakeup){ thread->current.state.time, waker, event.row, stack });
    if (!is_asleep(kind) && kind != THREAD_UNKNOWN)
        return;
    enter_state(tracker, thread, event.time, THREAD_RUNNABLE);
    if (kind == THREAD_UNKNOWN) {
        thread->current.state.stack = 0;
        thread->current.begins_wait = !is_known;
    }
    tracker->builder->failed |= !vec_push(&tracker->builder->profile->wakeups,
                                          (struct wakeup){ event.time, waker, event.row, stack });
}

void tracker_wait_stack(struct state_tracker *tracker, struct thread_event event, stack_id stack,
                        bool while_blocked)
{
    struct sched_thread *thread =
        while_blocked ? find_thread(tracker, event.tid) : get_thread(tracker, event);
    if (!thread)
        return;
    struct thread_state *current = &thread->current.state;
    const struct profile *profile = tracker->builder->profile;
    bool is_waiting = is_asleep(current->kind) || current->kind == THREAD_RUNNABLE;
    if (!while_blocked && (!is_waiting || thread->is_presumed)) {
        thread->next_wait_stack = stack;
    } else if (is_waiting) {
        if (is_better_stack(profile, stack, current->stack))
            current->stack = stack;
        current->thread = event.row; /* a runtime's name for the thread comes with its stack */
    }
}

void tracker_sample(struct state_tracker *tracker, struct thread_event event, stack_id stack,
                    int64_t period)
{
    struct sched_thread *thread = period > 0 ? get_thread(tracker, event) : NULL;
    if (!thread)
        return;
    note_running(tracker, thread, event);
    if (thread->current.state.kind != THREAD_RUNNING)
        return;
    thread->current.period = thread->sample_period = period;
    thread->current.state.stack = thread->sampled_stack = stack;
    thread->sampled_at = event.time;
    finish_interval(tracker, thread, event.time, false);
    thread->current.state.stack = 0;
}

void tracker_note_cpu_activity(struct state_tracker *tracker, uint32_t cpu, int64_t time)
{
    struct cpu_state *cpu_state = get_cpu(tracker, cpu);
    if (cpu_state)
        cpu_state->last_activity = time;
}

/* Returns true if lost switches on the CPU make the state unreliable. Any thread may have run
 * there, except one that was running on another CPU. */
static bool is_unreliable(const struct thread_state *state, uint32_t cpu)
{
    return state->kind && (state->kind != THREAD_RUNNING || state->cpu == cpu);
}

static void mark_loss_on_cpu(struct state_tracker *tracker, uint32_t cpu, int64_t since)
{
    for (size_t i = tracker->pending.count; i-- > 0;) {
        struct pending_interval *pending = &tracker->pending.items[i];
        const struct thread_state *state = &pending->interval.state;
        if (state->time + state->duration > since && is_unreliable(state, cpu))
            pending->gap_from = MIN(pending->gap_from, since);
    }
    vec_each(thread, &tracker->threads) {
        if (is_unreliable(&thread->current.state, cpu) &&
            thread->current.state.kind != THREAD_UNKNOWN) {
            enter_state(tracker, thread, since, THREAD_UNKNOWN);
            mark_unknown(thread);
        }
    }
}

void tracker_note_loss(struct state_tracker *tracker, uint32_t cpu)
{
    if (cpu < MAX_CPUS && !get_cpu(tracker, cpu))
        return;
    vec_each(cpu_state, &tracker->cpus) {
        uint32_t each = (uint32_t)(cpu_state - tracker->cpus.items);
        if (each == cpu || cpu >= MAX_CPUS)
            mark_loss_on_cpu(tracker, each, cpu_state->last_activity);
    }
}

void tracker_pause(struct state_tracker *tracker, int64_t time)
{
    tracker->is_paused = true;
    vec_each(thread, &tracker->threads) {
        if (thread->current.state.kind) {
            enter_state(tracker, thread, time, THREAD_UNKNOWN);
            mark_unknown(thread);
            thread->current.is_paused = true;
        }
    }
}

void tracker_resume(struct state_tracker *tracker)
{
    tracker->is_paused = false;
}

static void write_pending(struct state_tracker *tracker, const struct pending_interval *pending)
{
    struct thread_output *output = &tracker->threads.items[pending->thread].output;
    struct interval known = pending->interval, gap = { known.state, .is_paused = known.is_paused };
    if (pending->gap_from != no_gap) {
        known.state.duration = MAX(pending->gap_from - known.state.time, 0);
        known.period = 0;
        gap.state.kind = THREAD_UNKNOWN;
        gap.state.time += known.state.duration;
        gap.state.duration -= known.state.duration;
    }
    bool is_delay = pending->gap_from == no_gap && known.state.kind == THREAD_RUNNABLE;
    if (known.state.duration || known.period || is_delay)
        state_writer_add(&tracker->writer, output, &known);
    if (pending->gap_from != no_gap && gap.state.duration)
        state_writer_add(&tracker->writer, output, &gap);
    if (pending->is_last) {
        state_writer_close(&tracker->writer, output);
        tracker->builder->failed |= !vec_push(&tracker->free_threads, pending->thread);
    }
}

/* A thread's intervals end in order, so a written interval never follows a pending one. */
static void write_pending_until(struct state_tracker *tracker, int64_t time)
{
    size_t kept = 0;
    vec_each(pending, &tracker->pending) {
        if (pending->interval.state.time + pending->interval.state.duration <= time)
            write_pending(tracker, pending);
        else
            tracker->pending.items[kept++] = *pending;
    }
    tracker->pending.count = kept;
}

static void write_until(struct state_tracker *tracker, int64_t horizon)
{
    write_pending_until(tracker, horizon);
    vec_each(thread, &tracker->threads) {
        if (thread->current.state.kind && thread->current.state.time < horizon) {
            struct interval part = split_interval(thread, horizon);
            state_writer_add(&tracker->writer, &thread->output, &part);
        }
        state_writer_flush(&tracker->writer, &thread->output);
    }
}

void tracker_flush(struct state_tracker *tracker, int64_t time)
{
    write_until(tracker, time - pending_ns);
}

void tracker_cut(struct state_tracker *tracker, int64_t time)
{
    write_pending_until(tracker, INT64_MAX);
    write_until(tracker, time);
    vec_each(thread, &tracker->threads)
        state_writer_cut(&tracker->writer, &thread->output);
}

void tracker_carry_stacks(struct state_tracker *tracker, struct copier *copier)
{
    state_writer_forget_stacks(&tracker->writer);
    vec_each(pending, &tracker->pending) {
        struct thread_state *state = &pending->interval.state;
        state->stack = copy_id(copier, TABLE_STACKS, state->stack);
    }
    vec_each(thread, &tracker->threads) {
        stack_id *stacks[] = { &thread->current.state.stack, &thread->early_waker_stack,
                               &thread->next_wait_stack, &thread->sampled_stack };
        for (size_t i = 0; i < COUNT_OF(stacks); i++)
            *stacks[i] = thread->current.state.kind ? copy_id(copier, TABLE_STACKS, *stacks[i]) : 0;
        thread_output_carry_stacks(&thread->output, copier);
    }
}

void tracker_carry_threads(struct state_tracker *tracker,
                           thread_id (*new_row)(void *context, thread_id old), void *context)
{
    vec_each(thread, &tracker->threads) {
        if (!thread->current.state.kind)
            continue;
        thread->current.state.thread = new_row(context, thread->current.state.thread);
        thread->early_waker = thread->was_woken_early ? new_row(context, thread->early_waker) : 0;
        if (thread->current.state.thread)
            continue;
        mark_unknown(thread);
        end_thread(tracker, thread, thread->current.state.time);
    }
}

void tracker_end(struct state_tracker *tracker, int64_t time)
{
    tracker->is_paused = true;
    vec_each(thread, &tracker->threads)
        if (thread->current.state.kind)
            end_thread(tracker, thread, time);
    write_pending_until(tracker, INT64_MAX);
}
