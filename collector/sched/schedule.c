#include "collector/sched/schedule.h"

#include "collector/sched/ledger.h"

static const int64_t held_back_ns = 100 * NS_PER_MS;
static const int64_t no_gap = INT64_MAX;
enum { MOST_CPUS = 1 << 16 };

struct life {
    uint32_t pid, tid;
    struct stretch open; /* of kind 0 once the life is over; its duration is not kept up */
    bool is_presumed;    /* the open state was looked up, not recorded */
    bool is_newborn, is_exiting;
    bool was_woken_early; /* while it was still on its CPU, by the next member */
    thread_id early_waker;
    stack_id coming_wait;
    stack_id sampled_stack; /* the latest since it blocked, or 0 */
    int64_t sampled_at, sample_period, left_at;
    struct account account;
};

struct held_stretch {
    struct stretch stretch;
    int64_t gap_from;
    uint32_t life;
    bool is_last;
};

struct cpu_view {
    int64_t heard_at;
    uint32_t runner; /* the tid that was last switched in, or 0 */
};

struct schedule {
    struct builder *builder;
    struct schedule_options options;
    struct ledger ledger;
    VEC(struct life) lives;
    u32_vec free_lives;
    struct map life_by_tid;
    VEC(struct held_stretch) held; /* in the order they were closed */
    VEC(struct cpu_view) cpus;
    bool is_suspended;
};

struct schedule *schedule_new(struct builder *builder, const struct schedule_options *options)
{
    struct schedule *schedule = calloc(1, sizeof *schedule);
    if (!schedule)
        return NULL;
    schedule->builder = builder;
    schedule->options = *options;
    ledger_open(&schedule->ledger, builder, options->wall);
    builder_fact_number(builder, FACT_ALL_SWITCHES, options->all_switches);
    builder_fact_number(builder, FACT_WAKEUPS, options->wakeups);
    return schedule;
}

void schedule_free(struct schedule *schedule)
{
    if (!schedule)
        return;
    vec_each(life, &schedule->lives)
        account_free(&life->account);
    ledger_free(&schedule->ledger);
    vec_free(&schedule->lives);
    vec_free(&schedule->free_lives);
    map_free(&schedule->life_by_tid);
    vec_free(&schedule->held);
    vec_free(&schedule->cpus);
    free(schedule);
}

static struct life *find_life(const struct schedule *schedule, uint32_t tid)
{
    uint32_t index = map_get(&schedule->life_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &schedule->lives.items[index];
}

bool schedule_follows(const struct schedule *schedule, uint32_t tid)
{
    return find_life(schedule, tid) != NULL;
}

/* NULL for a number that no machine has. */
static struct cpu_view *view_of(struct schedule *schedule, uint32_t cpu)
{
    if (cpu >= MOST_CPUS)
        return NULL;
    if (cpu >= schedule->cpus.count && !vec_resize(&schedule->cpus, (size_t)cpu + 1)) {
        schedule->builder->failed = true;
        return NULL;
    }
    return &schedule->cpus.items[cpu];
}

static struct life *runner_on(struct schedule *schedule, uint32_t cpu)
{
    const struct cpu_view *view = view_of(schedule, cpu);
    struct life *life = view && view->runner ? find_life(schedule, view->runner) : NULL;
    return life && life->open.state.kind == THREAD_RUNNING && life->open.state.cpu == cpu ? life
                                                                                          : NULL;
}

static bool is_asleep(uint32_t kind)
{
    return kind == THREAD_SLEEPING || kind == THREAD_IO_WAIT;
}

/* Gives the part of the open stretch that lies before `time`, and leaves the rest open. */
static struct stretch take_until(struct life *life, int64_t time)
{
    struct stretch part = life->open;
    part.state.duration = MAX(time - part.state.time, 0);
    life->open.state.time += part.state.duration;
    life->open.begins_wait &= part.state.duration == 0;
    life->open.period = 0;
    return part;
}

static void hold_until(struct schedule *schedule, struct life *life, int64_t time, bool is_last)
{
    struct held_stretch held = { take_until(life, time), no_gap,
                                 (uint32_t)(life - schedule->lives.items), is_last };
    /* A delay of no length is still a delay. */
    if (held.stretch.state.duration || held.stretch.period || is_last ||
        held.stretch.state.kind == THREAD_RUNNABLE)
        schedule->builder->failed |= !vec_push(&schedule->held, held);
}

static void enter(struct schedule *schedule, struct life *life, int64_t time, uint32_t kind)
{
    hold_until(schedule, life, time, false);
    life->open.state.kind = kind;
    life->open.is_paused = life->is_presumed = life->is_newborn = false;
}

static void forget_open_state(struct life *life)
{
    life->open.state.kind = THREAD_UNKNOWN;
    life->coming_wait = life->sampled_stack = 0;
}

static void end_life(struct schedule *schedule, struct life *life, int64_t time)
{
    hold_until(schedule, life, time, true);
    life->open.state.kind = 0;
    map_remove(&schedule->life_by_tid, life->tid);
}

/* A thread that is new here is in an unknown state from now on. NULL if it is not to be followed.
 */
static struct life *get_life(struct schedule *schedule, struct sighting thread)
{
    if (schedule->is_suspended || schedule->builder->failed)
        return NULL;
    struct life *life = find_life(schedule, thread.tid);
    if (life) {
        if (life->open.state.thread != thread.row) {
            hold_until(schedule, life, thread.time, false);
            life->open.state.thread = thread.row;
        }
        return life;
    }
    bool reuses = schedule->free_lives.count > 0;
    uint32_t index = reuses ? vec_last(&schedule->free_lives) : (uint32_t)schedule->lives.count;
    if ((!reuses && !vec_resize(&schedule->lives, (size_t)index + 1)) ||
        !map_put(&schedule->life_by_tid, thread.tid, index)) {
        schedule->builder->failed = true;
        return NULL;
    }
    schedule->free_lives.count -= reuses;
    life = &schedule->lives.items[index];
    *life =
        (struct life){ thread.pid, thread.tid,
                       .open.state = { thread.time, 0, thread.row, THREAD_UNKNOWN, thread.cpu } };
    return life;
}

static void begin_running(struct schedule *schedule, struct life *life, struct sighting thread)
{
    /* A thread gets no further while it is preempted, so its sample does not age. */
    if (life->open.state.kind == THREAD_RUNNABLE && life->sampled_stack)
        life->sampled_at = thread.time - MAX(life->left_at - life->sampled_at, 0);
    else
        life->sampled_stack = 0;
    enter(schedule, life, thread.time, THREAD_RUNNING);
    life->open.state.cpu = thread.cpu;
    life->open.state.stack = life->coming_wait = 0;
    life->was_woken_early = false;
    struct cpu_view *view = view_of(schedule, thread.cpu);
    if (view)
        view->runner = thread.tid;
}

/* For a sign of running that is not a switch. It can also come just after a switch out. */
static void see_running(struct schedule *schedule, struct life *life, struct sighting thread)
{
    if (life->is_presumed && life->open.state.kind == THREAD_RUNNING)
        life->open.state.cpu = thread.cpu;
    else if (life->is_presumed)
        forget_open_state(life);
    if (life->is_presumed || life->open.state.kind == THREAD_UNKNOWN)
        begin_running(schedule, life, thread);
}

void schedule_fork(struct schedule *schedule, struct sighting child)
{
    struct life *life = find_life(schedule, child.tid);
    if (life) {
        forget_open_state(life);
        end_life(schedule, life, life->open.state.time);
    }
    if (!(life = get_life(schedule, child)) || schedule->options.some_cpus)
        return;
    life->open.state.kind = THREAD_RUNNABLE;
    life->open.begins_wait = life->is_newborn = true;
}

void schedule_rename(struct schedule *schedule, struct sighting thread, bool by_exec)
{
    /* A thread that calls exec takes the main thread's id, and no exit is reported for its own. */
    struct life *caller = by_exec ? runner_on(schedule, thread.cpu) : NULL;
    if (caller && caller->pid == thread.pid && caller->tid != thread.tid)
        end_life(schedule, caller, thread.time);
    struct life *life =
        by_exec || find_life(schedule, thread.tid) ? get_life(schedule, thread) : NULL;
    if (life && by_exec)
        see_running(schedule, life, thread);
}

void schedule_exit(struct schedule *schedule, struct sighting thread)
{
    struct life *life = find_life(schedule, thread.tid);
    if (!life)
        return;
    if (life->open.state.kind != THREAD_RUNNING)
        forget_open_state(life);
    if (schedule->options.all_switches && life->open.state.kind == THREAD_RUNNING)
        life->is_exiting = true;
    else
        end_life(schedule, life, thread.time);
}

void schedule_find(struct schedule *schedule, struct sighting thread, enum thread_state_kind kind)
{
    struct life *life = schedule->options.some_cpus ? NULL : get_life(schedule, thread);
    if (!life || life->open.state.kind != THREAD_UNKNOWN)
        return;
    enter(schedule, life, thread.time, kind);
    life->open.state.stack = 0;
    life->open.begins_wait = life->is_presumed = true;
}

void schedule_switch_in(struct schedule *schedule, struct sighting thread)
{
    schedule_heard_from(schedule, thread.cpu, thread.time);
    struct life *before = schedule->options.all_switches ? runner_on(schedule, thread.cpu) : NULL;
    if (before)
        forget_open_state(before);
    struct life *life = get_life(schedule, thread);
    if (!life)
        return;
    /* A waker can come between a thread's choice to sleep and its switch, and then none follows. */
    struct thread_state *open = &life->open.state;
    if (life->was_woken_early && is_asleep(open->kind)) {
        open->kind = THREAD_RUNNABLE;
        schedule->builder->failed |=
            !vec_push(&schedule->builder->profile->wakeups,
                      (struct wakeup){ open->time, life->early_waker, thread.row });
    }
    /* /proc shows a thread that waits for a CPU as running. */
    if (life->open.state.kind == THREAD_RUNNING && life->is_presumed)
        life->open.state.kind = THREAD_RUNNABLE;
    else if (life->open.state.kind == THREAD_RUNNING)
        forget_open_state(life);
    begin_running(schedule, life, thread);
}

void schedule_switch_out(struct schedule *schedule, struct sighting thread,
                         enum thread_state_kind next)
{
    schedule_heard_from(schedule, thread.cpu, thread.time);
    struct life *life = thread.row ? get_life(schedule, thread) : runner_on(schedule, thread.cpu);
    if (!life)
        return;
    stack_id stack = life->coming_wait;
    /* A thread is preempted wherever it happens to be, which its latest sample shows. */
    if (!stack && next == THREAD_RUNNABLE &&
        (thread.time - life->sampled_at) / 2 <= life->sample_period)
        stack = life->sampled_stack;
    if (life->is_presumed && !is_asleep(life->open.state.kind))
        life->open.state.kind = THREAD_RUNNING;
    else if (life->open.state.kind != THREAD_RUNNING)
        forget_open_state(life);
    life->open.state.cpu = thread.cpu;
    /* A thread can still be preempted, or wait uninterruptibly, after its exit record. */
    if (!next || !thread.row || (life->is_exiting && next == THREAD_SLEEPING)) {
        end_life(schedule, life, thread.time);
        return;
    }
    enter(schedule, life, thread.time, schedule->options.some_cpus ? THREAD_UNKNOWN : next);
    life->open.state.stack = stack;
    life->open.begins_wait = true;
    life->coming_wait = 0;
    life->sampled_stack = next == THREAD_RUNNABLE ? life->sampled_stack : 0;
    life->left_at = thread.time;
}

void schedule_wake(struct schedule *schedule, struct sighting thread, thread_id waker)
{
    bool is_known = find_life(schedule, thread.tid);
    struct life *life = schedule->options.some_cpus ? NULL : get_life(schedule, thread);
    if (!life)
        return;
    if (life->is_newborn)
        life->open.state.kind = THREAD_SLEEPING;
    /* The kernel also wakes threads that have not left their CPU yet, to no effect. */
    uint32_t kind = life->open.state.kind;
    life->was_woken_early = kind == THREAD_RUNNING;
    life->early_waker = waker;
    if (!is_asleep(kind) && kind != THREAD_UNKNOWN)
        return;
    enter(schedule, life, thread.time, THREAD_RUNNABLE);
    if (kind == THREAD_UNKNOWN) {
        life->open.state.stack = 0;
        life->open.begins_wait = !is_known;
    }
    schedule->builder->failed |= !vec_push(&schedule->builder->profile->wakeups,
                                           (struct wakeup){ thread.time, waker, thread.row });
}

void schedule_wait_stack(struct schedule *schedule, struct sighting thread, stack_id stack,
                         bool while_blocked)
{
    struct life *life =
        while_blocked ? find_life(schedule, thread.tid) : get_life(schedule, thread);
    if (!life)
        return;
    struct thread_state *open = &life->open.state;
    const struct profile *profile = schedule->builder->profile;
    bool is_waiting = is_asleep(open->kind) || open->kind == THREAD_RUNNABLE;
    if (!while_blocked && (!is_waiting || life->is_presumed))
        life->coming_wait = stack;
    else if (is_waiting && (!open->stack || (profile_stack_is_cut(profile, open->stack) &&
                                             !profile_stack_is_cut(profile, stack))))
        open->stack = stack;
}

void schedule_sample(struct schedule *schedule, struct sighting thread, stack_id stack,
                     int64_t period)
{
    struct life *life = period > 0 ? get_life(schedule, thread) : NULL;
    if (!life)
        return;
    see_running(schedule, life, thread);
    if (life->open.state.kind != THREAD_RUNNING)
        return;
    life->open.period = life->sample_period = period;
    life->open.state.stack = life->sampled_stack = stack;
    life->sampled_at = thread.time;
    hold_until(schedule, life, thread.time, false);
    life->open.state.stack = 0;
}

void schedule_heard_from(struct schedule *schedule, uint32_t cpu, int64_t time)
{
    struct cpu_view *view = view_of(schedule, cpu);
    if (view)
        view->heard_at = time;
}

/* Any thread may have run on the CPU unseen, unless it was running on another. */
static bool is_in_doubt(const struct thread_state *state, uint32_t cpu)
{
    return state->kind && (state->kind != THREAD_RUNNING || state->cpu == cpu);
}

static void lose_on(struct schedule *schedule, uint32_t cpu, int64_t since)
{
    for (size_t i = schedule->held.count; i-- > 0;) {
        struct held_stretch *held = &schedule->held.items[i];
        const struct thread_state *state = &held->stretch.state;
        if (state->time + state->duration > since && is_in_doubt(state, cpu))
            held->gap_from = MIN(held->gap_from, since);
    }
    vec_each(life, &schedule->lives) {
        if (is_in_doubt(&life->open.state, cpu) && life->open.state.kind != THREAD_UNKNOWN) {
            enter(schedule, life, since, THREAD_UNKNOWN);
            forget_open_state(life);
        }
    }
}

void schedule_lose(struct schedule *schedule, uint32_t cpu)
{
    if (cpu < MOST_CPUS && !view_of(schedule, cpu))
        return;
    vec_each(view, &schedule->cpus) {
        uint32_t each = (uint32_t)(view - schedule->cpus.items);
        if (each == cpu || cpu >= MOST_CPUS)
            lose_on(schedule, each, view->heard_at);
    }
}

void schedule_suspend(struct schedule *schedule, int64_t time)
{
    schedule->is_suspended = true;
    vec_each(life, &schedule->lives) {
        if (life->open.state.kind) {
            enter(schedule, life, time, THREAD_UNKNOWN);
            forget_open_state(life);
            life->open.is_paused = true;
        }
    }
}

void schedule_resume(struct schedule *schedule)
{
    schedule->is_suspended = false;
}

static void write_held(struct schedule *schedule, const struct held_stretch *held)
{
    struct account *account = &schedule->lives.items[held->life].account;
    struct stretch known = held->stretch, gap = { known.state, .is_paused = known.is_paused };
    if (held->gap_from != no_gap) {
        known.state.duration = MAX(held->gap_from - known.state.time, 0);
        known.period = 0;
        gap.state.kind = THREAD_UNKNOWN;
        gap.state.time += known.state.duration;
        gap.state.duration -= known.state.duration;
    }
    bool is_delay = held->gap_from == no_gap && known.state.kind == THREAD_RUNNABLE;
    if (known.state.duration || known.period || is_delay)
        ledger_add(&schedule->ledger, account, &known);
    if (held->gap_from != no_gap && gap.state.duration)
        ledger_add(&schedule->ledger, account, &gap);
    if (held->is_last) {
        ledger_close(&schedule->ledger, account);
        schedule->builder->failed |= !vec_push(&schedule->free_lives, held->life);
    }
}

/* A life's stretches end in order, so none that is written follows one that is kept. */
static void write_held_until(struct schedule *schedule, int64_t time)
{
    size_t kept = 0;
    vec_each(held, &schedule->held) {
        if (held->stretch.state.time + held->stretch.state.duration <= time)
            write_held(schedule, held);
        else
            schedule->held.items[kept++] = *held;
    }
    schedule->held.count = kept;
}

void schedule_flush(struct schedule *schedule, int64_t time)
{
    int64_t horizon = time - held_back_ns;
    write_held_until(schedule, horizon);
    vec_each(life, &schedule->lives) {
        if (life->open.state.kind && life->open.state.time < horizon) {
            struct stretch part = take_until(life, horizon);
            ledger_add(&schedule->ledger, &life->account, &part);
        }
        ledger_flush(&schedule->ledger, &life->account);
    }
}

void schedule_end(struct schedule *schedule, int64_t time)
{
    vec_each(life, &schedule->lives)
        if (life->open.state.kind)
            end_life(schedule, life, time);
    write_held_until(schedule, INT64_MAX);
}
