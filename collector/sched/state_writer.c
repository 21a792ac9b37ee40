#include "collector/sched/state_writer.h"

#include <string.h>

/* Running time is exact, and samples only show where it went, so each sample is charged with the
 * time since the previous one. Migrations and shared timers make that uneven, which the tolerance
 * allows for. Beyond the tolerance a sample must be missing, as all kernel samples are when the
 * kernel is not sampled. */
enum { TOLERANCE_PERIODS = 16, TOLERANCE_PERIODS_WITHOUT_KERNEL = 2 };

/* Bounds the memory of a thread that has had no sample yet. */
static const int64_t assumed_period = 10 * NS_PER_MS;

static uint32_t add_event(struct builder *builder, const char *name, enum event_measure measure)
{
    struct event event = {
        .name = builder_string(builder, name),
        .unit = builder_string(builder, UNIT_NANOSECONDS),
        .columns = SAMPLE_COUNT | SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_CPU | SAMPLE_DURATION,
        .kind = EVENT_INTERVAL,
        .measure = measure,
    };
    return builder_event(builder, event);
}

void state_writer_open(struct state_writer *writer, struct builder *builder, bool wall)
{
    bool kernel_sampled = profile_fact_number(builder->profile, FACT_KERNEL_SAMPLED, 0);
    *writer = (struct state_writer){
        .builder = builder,
        .wall = wall,
        .tolerance_periods = kernel_sampled ? TOLERANCE_PERIODS : TOLERANCE_PERIODS_WITHOUT_KERNEL,
        .period = assumed_period,
    };
    if (wall) {
        writer->off_cpu = add_event(builder, EVENT_OFF_CPU, MEASURES_OFF_CPU);
        writer->wall_time = add_event(builder, EVENT_WALL_TIME, MEASURES_WALL_TIME);
    }
}

void state_writer_free(struct state_writer *writer)
{
    map_free(&writer->runnable_by_stack);
}

static stack_id marker_root(struct state_writer *writer, stack_id *root, const char *name)
{
    return *root ? *root : (*root = builder_marker(writer->builder, 0, name));
}

static void add_row(struct state_writer *writer, uint32_t event, const struct thread_state *span,
                    stack_id stack, bool counts)
{
    struct sample row = { .stack = stack,
                          .weight = span->duration,
                          .time = span->time,
                          .duration = span->duration,
                          .count = counts,
                          .cpu = span->cpu,
                          .thread = span->thread };
    builder_sample(writer->builder, event, &row);
}

static stack_id stack_of_wait(struct state_writer *writer, const struct thread_state *wait)
{
    stack_id stack =
        wait->stack ? wait->stack : marker_root(writer, &writer->unseen_wait, UNSEEN_WAIT_NAME);
    if (wait->kind != THREAD_RUNNABLE)
        return stack;
    stack_id marked = map_get(&writer->runnable_by_stack, stack);
    if (marked == MAP_ABSENT) {
        marked = builder_marker(writer->builder, stack, RUNNABLE_NAME);
        writer->builder->failed |= !map_put(&writer->runnable_by_stack, stack, marked);
    }
    return marked;
}

/* Charges the oldest `amount` of the unsampled time to a stack. */
static void charge(struct state_writer *writer, struct thread_output *output, int64_t amount,
                   stack_id stack, bool is_sample)
{
    output->unsampled_ns -= amount;
    while (amount > 0) {
        struct thread_state *run = &output->unsampled.items[output->oldest], part = *run;
        part.duration = MIN(run->duration, amount);
        amount -= part.duration;
        run->time += part.duration;
        run->duration -= part.duration;
        output->oldest += run->duration == 0;
        add_row(writer, writer->wall_time, &part, stack, is_sample && amount == 0);
    }
    size_t left = output->unsampled.count - output->oldest;
    if (output->oldest > left) {
        struct thread_state *runs = output->unsampled.items;
        memmove(runs, runs + output->oldest, left * sizeof *runs);
        output->unsampled.count = left;
        output->oldest = 0;
    }
}

static void limit_unsampled(struct state_writer *writer, struct thread_output *output, int64_t max)
{
    if (output->unsampled_ns > max)
        charge(writer, output, output->unsampled_ns - max,
               marker_root(writer, &writer->unseen_run, UNSEEN_RUN_NAME), false);
}

static void add_run(struct state_writer *writer, struct thread_output *output,
                    const struct interval *run)
{
    if (run->state.duration) {
        if (!vec_push(&output->unsampled, run->state)) {
            writer->builder->failed = true;
            return;
        }
        output->unsampled_ns += run->state.duration;
    }
    writer->period =
        run->period ? MIN(run->period, INT64_MAX / (4 * TOLERANCE_PERIODS)) : writer->period;
    int64_t tolerance = writer->tolerance_periods * writer->period;
    int64_t max = MAX(output->credit + writer->period + tolerance, writer->period);
    if (!run->period) {
        if (output->unsampled_ns / 2 > max)
            limit_unsampled(writer, output, max);
        return;
    }
    limit_unsampled(writer, output, max);
    output->credit = MIN(output->credit + writer->period - output->unsampled_ns, tolerance);
    charge(writer, output, output->unsampled_ns, run->state.stack, true);
    output->last_stack = run->state.stack;
}

static void add_wall_time(struct state_writer *writer, struct thread_output *output,
                          const struct interval *interval)
{
    const struct thread_state *state = &interval->state;
    if (state->kind == THREAD_RUNNING) {
        add_run(writer, output, interval);
    } else if (state->kind == THREAD_UNKNOWN) {
        limit_unsampled(writer, output, 0);
        if (state->duration && !interval->is_paused)
            add_row(writer, writer->wall_time, state, marker_root(writer, &writer->gap, GAP_NAME),
                    false);
    } else if (state->duration) {
        stack_id stack = stack_of_wait(writer, state);
        add_row(writer, writer->off_cpu, state, stack, interval->begins_wait);
        add_row(writer, writer->wall_time, state, stack, interval->begins_wait);
    }
}

void state_writer_flush(struct state_writer *writer, struct thread_output *output)
{
    if (output->unwritten.kind)
        writer->builder->failed |=
            !vec_push(&writer->builder->profile->thread_states, output->unwritten);
    output->unwritten.kind = 0;
}

void state_writer_add(struct state_writer *writer, struct thread_output *output,
                      const struct interval *interval)
{
    if (writer->wall)
        add_wall_time(writer, output, interval);
    struct thread_state state = interval->state, *last = &output->unwritten;
    if (state.kind == THREAD_RUNNING || state.kind == THREAD_UNKNOWN)
        state.stack = 0;
    if (state.kind == last->kind && state.thread == last->thread && state.cpu == last->cpu &&
        state.stack == last->stack) {
        last->duration += state.duration;
    } else {
        state_writer_flush(writer, output);
        *last = state;
    }
}

void state_writer_cut(struct state_writer *writer, struct thread_output *output)
{
    state_writer_flush(writer, output);
    int64_t max = output->credit + (writer->tolerance_periods + 1) * writer->period;
    limit_unsampled(writer, output, output->last_stack ? MAX(max, 0) : 0);
    output->credit -= output->unsampled_ns;
    charge(writer, output, output->unsampled_ns, output->last_stack, false);
}

void state_writer_close(struct state_writer *writer, struct thread_output *output)
{
    state_writer_flush(writer, output);
    limit_unsampled(writer, output, 0);
    thread_output_free(output);
}

void thread_output_free(struct thread_output *output)
{
    vec_free(&output->unsampled);
    *output = (struct thread_output){ 0 };
}

void state_writer_forget_stacks(struct state_writer *writer)
{
    map_free(&writer->runnable_by_stack);
    writer->unseen_wait = writer->unseen_run = writer->gap = 0;
}

/* An unsampled run's own stack is never used. */
void thread_output_carry_stacks(struct thread_output *output, struct copier *copier)
{
    output->last_stack = copy_id(copier, TABLE_STACKS, output->last_stack);
    output->unwritten.stack =
        output->unwritten.kind ? copy_id(copier, TABLE_STACKS, output->unwritten.stack) : 0;
}
