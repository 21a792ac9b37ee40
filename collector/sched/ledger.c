#include "collector/sched/ledger.h"

#include <string.h>

/* Running time is exact and samples only say where it went, so each sample is charged with the time
 * since the last. Migrations and shared timers make that uneven, and the leeway absorbs it. Beyond
 * the leeway a sample is missing, as each in the kernel is when the kernel is not sampled. */
enum { LEEWAY_PERIODS = 16, LEEWAY_PERIODS_WITHOUT_KERNEL = 2 };

/* Bounds the memory of a thread that has had no sample yet. */
static const int64_t assumed_period = 10 * NS_PER_MS;

static uint32_t add_event(struct builder *builder, const char *name)
{
    struct event event = {
        .name = builder_string(builder, name),
        .unit = builder_string(builder, UNIT_NANOSECONDS),
        .columns = SAMPLE_COUNT | SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU | SAMPLE_DURATION,
    };
    return builder_event(builder, event);
}

void ledger_open(struct ledger *ledger, struct builder *builder, bool wall)
{
    bool kernel_sampled = profile_fact_number(builder->profile, FACT_KERNEL_SAMPLED, 0);
    *ledger = (struct ledger){
        .builder = builder,
        .wall = wall,
        .leeway_periods = kernel_sampled ? LEEWAY_PERIODS : LEEWAY_PERIODS_WITHOUT_KERNEL,
        .period = assumed_period,
    };
    if (wall) {
        ledger->off_cpu = add_event(builder, EVENT_OFF_CPU);
        ledger->wall_time = add_event(builder, EVENT_WALL_TIME);
    }
}

void ledger_free(struct ledger *ledger)
{
    map_free(&ledger->runnable_by_stack);
}

static stack_id marker_root(struct ledger *ledger, stack_id *root, const char *name)
{
    return *root ? *root : (*root = builder_marker(ledger->builder, 0, name));
}

static void add_row(struct ledger *ledger, uint32_t event, const struct thread_state *span,
                    stack_id stack, bool counts)
{
    struct sample row = { .stack = stack,
                          .weight = span->duration,
                          .time = span->time,
                          .duration = span->duration,
                          .count = counts,
                          .cpu = span->cpu,
                          .thread = span->thread };
    builder_sample(ledger->builder, event, &row);
}

static stack_id stack_of_wait(struct ledger *ledger, const struct thread_state *wait)
{
    stack_id stack =
        wait->stack ? wait->stack : marker_root(ledger, &ledger->unseen_wait, UNSEEN_WAIT_NAME);
    if (wait->kind != THREAD_RUNNABLE)
        return stack;
    stack_id marked = map_get(&ledger->runnable_by_stack, stack);
    if (marked == MAP_ABSENT) {
        marked = builder_marker(ledger->builder, stack, RUNNABLE_NAME);
        ledger->builder->failed |= !map_put(&ledger->runnable_by_stack, stack, marked);
    }
    return marked;
}

/* Gives the oldest `amount` of the unsampled time to a stack. */
static void charge(struct ledger *ledger, struct account *account, int64_t amount, stack_id stack,
                   bool is_sample)
{
    account->unsampled_ns -= amount;
    while (amount > 0) {
        struct thread_state *run = &account->unsampled.items[account->oldest], part = *run;
        part.duration = MIN(run->duration, amount);
        amount -= part.duration;
        run->time += part.duration;
        run->duration -= part.duration;
        account->oldest += run->duration == 0;
        add_row(ledger, ledger->wall_time, &part, stack, is_sample && amount == 0);
    }
    size_t left = account->unsampled.count - account->oldest;
    if (account->oldest > left) {
        struct thread_state *runs = account->unsampled.items;
        memmove(runs, runs + account->oldest, left * sizeof *runs);
        account->unsampled.count = left;
        account->oldest = 0;
    }
}

static void keep_unsampled(struct ledger *ledger, struct account *account, int64_t most)
{
    if (account->unsampled_ns > most)
        charge(ledger, account, account->unsampled_ns - most,
               marker_root(ledger, &ledger->unseen_run, UNSEEN_RUN_NAME), false);
}

static void add_run(struct ledger *ledger, struct account *account, const struct stretch *run)
{
    if (run->state.duration) {
        if (!vec_push(&account->unsampled, run->state)) {
            ledger->builder->failed = true;
            return;
        }
        account->unsampled_ns += run->state.duration;
    }
    ledger->period =
        run->period ? MIN(run->period, INT64_MAX / (4 * LEEWAY_PERIODS)) : ledger->period;
    int64_t leeway = ledger->leeway_periods * ledger->period;
    int64_t most = MAX(account->credit + ledger->period + leeway, ledger->period);
    if (!run->period) {
        if (account->unsampled_ns / 2 > most)
            keep_unsampled(ledger, account, most);
        return;
    }
    keep_unsampled(ledger, account, most);
    account->credit = MIN(account->credit + ledger->period - account->unsampled_ns, leeway);
    charge(ledger, account, account->unsampled_ns, run->state.stack, true);
}

static void add_wall_time(struct ledger *ledger, struct account *account,
                          const struct stretch *stretch)
{
    const struct thread_state *state = &stretch->state;
    if (state->kind == THREAD_RUNNING) {
        add_run(ledger, account, stretch);
    } else if (state->kind == THREAD_UNKNOWN) {
        keep_unsampled(ledger, account, 0);
        if (state->duration && !stretch->is_paused)
            add_row(ledger, ledger->wall_time, state, marker_root(ledger, &ledger->gap, GAP_NAME),
                    false);
    } else if (state->duration) {
        stack_id stack = stack_of_wait(ledger, state);
        add_row(ledger, ledger->off_cpu, state, stack, stretch->begins_wait);
        add_row(ledger, ledger->wall_time, state, stack, stretch->begins_wait);
    }
}

void ledger_flush(struct ledger *ledger, struct account *account)
{
    if (account->unwritten.kind)
        ledger->builder->failed |=
            !vec_push(&ledger->builder->profile->thread_states, account->unwritten);
    account->unwritten.kind = 0;
}

void ledger_add(struct ledger *ledger, struct account *account, const struct stretch *stretch)
{
    if (ledger->wall)
        add_wall_time(ledger, account, stretch);
    struct thread_state state = stretch->state, *last = &account->unwritten;
    if (state.kind == THREAD_RUNNING || state.kind == THREAD_UNKNOWN)
        state.stack = 0;
    if (state.kind == last->kind && state.thread == last->thread && state.cpu == last->cpu &&
        state.stack == last->stack) {
        last->duration += state.duration;
    } else {
        ledger_flush(ledger, account);
        *last = state;
    }
}

void ledger_close(struct ledger *ledger, struct account *account)
{
    ledger_flush(ledger, account);
    keep_unsampled(ledger, account, 0);
    account_free(account);
}

void account_free(struct account *account)
{
    vec_free(&account->unsampled);
    *account = (struct account){ 0 };
}
