#include "tests/unit/unit.h"

#include "collector/sched/state_tracker.h"
#include "core/base/buffer.h"

#include <inttypes.h>

enum { THREADS = 4, OFF_CPU = 0, WALL_TIME = 1 };

/* Times are in milliseconds, and a thread's tid is its row. */
struct scene {
    struct builder builder;
    struct state_tracker *tracker;
    struct buffer text;
};

static void scene_open(struct scene *scene, struct sched_options options)
{
    *scene = (struct scene){ .builder.profile = profile_new() };
    for (uint32_t tid = 1; tid <= THREADS; tid++)
        builder_thread(&scene->builder, (struct thread){ .tid = tid });
    options.wall = true;
    scene->tracker = tracker_new(&scene->builder, &options);
}

static void scene_free(struct scene *scene)
{
    assert_false(scene->builder.failed);
    tracker_free(scene->tracker);
    builder_free(&scene->builder);
    profile_free(scene->builder.profile);
    buffer_free(&scene->text);
}

#define SCENE(name, ...)                  \
    SCOPED(scene_free) struct scene name; \
    scene_open(&name, (struct sched_options){ __VA_ARGS__ })

static struct thread_event at(int64_t ms, uint32_t tid, uint32_t cpu)
{
    return (struct thread_event){ 1, tid, cpu, tid, ms * NS_PER_MS };
}

static stack_id stack_named(struct scene *scene, const char *name)
{
    return builder_marker(&scene->builder, 0, name);
}

static const char *states_of(struct scene *scene, thread_id thread)
{
    static const char *const kinds[] = { "", "run", "ready", "sleep", "io", "gap" };
    scene->text.size = 0;
    vec_each(row, &scene->builder.profile->thread_states)
        if (row->thread == thread)
            buffer_printf(&scene->text, "%s%s %" PRId64 "-%" PRId64, scene->text.size ? ", " : "",
                          kinds[row->kind], row->time / NS_PER_MS,
                          (row->time + row->duration) / NS_PER_MS);
    return buffer_text(&scene->text);
}

static void expect_total(struct scene *scene, uint32_t event, stack_id stack, int64_t ms,
                         uint32_t count)
{
    const struct samples *rows = &scene->builder.profile->events.items[event].samples;
    int64_t weight = 0, counted = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        weight += rows->stack[row] == stack ? rows->weight[row] : 0;
        counted += rows->stack[row] == stack ? rows->count[row] : 0;
    }
    assert_int_equal(weight, ms * NS_PER_MS);
    assert_int_equal(counted, count);
}

TEST(a_wait_has_its_stack_and_a_separate_scheduling_delay)
{
    SCENE(s, .wakeups = true);
    stack_id lock = stack_named(&s, "lock"), work = stack_named(&s, "work");
    tracker_fork(s.tracker, at(0, 1, 0));
    tracker_wake(s.tracker, at(1, 1, 0), 2, 0);
    tracker_switch_in(s.tracker, at(2, 1, 0));
    tracker_sample(s.tracker, at(6, 1, 0), work, 4 * NS_PER_MS);
    tracker_wait_stack(s.tracker, at(7, 1, 0), lock, false);
    tracker_wake(s.tracker, at(7, 1, 1), 2, 0);
    tracker_switch_out(s.tracker, at(7, 1, 0), THREAD_IO_WAIT);
    tracker_wake(s.tracker, at(20, 1, 1), 2, 0);
    tracker_switch_in(s.tracker, at(23, 1, 0));
    tracker_sample(s.tracker, at(26, 1, 0), work, 4 * NS_PER_MS);
    tracker_exit(s.tracker, at(27, 1, 0));
    tracker_end(s.tracker, 100 * NS_PER_MS);

    assert_string_equal(states_of(&s, 1),
                        "sleep 0-1, ready 1-2, run 2-7, io 7-20, ready 20-23, run 23-27");
    assert_int_equal(s.builder.profile->wakeups.count, 2);
    expect_total(&s, OFF_CPU, lock, 13, 1);
    expect_total(&s, OFF_CPU, builder_marker(&s.builder, lock, RUNNABLE_NAME), 3, 0);
    expect_total(&s, OFF_CPU, work, 0, 0);
    expect_total(&s, WALL_TIME, work, 8, 2);
    expect_total(&s, WALL_TIME, stack_named(&s, UNSEEN_RUN_NAME), 1, 0);
}

TEST(a_cut_writes_everything_before_it_and_nothing_twice)
{
    SCENE(s, .wakeups = true);
    stack_id lock = stack_named(&s, "lock"), work = stack_named(&s, "work");
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_switch_in(s.tracker, at(0, 2, 1));
    tracker_wait_stack(s.tracker, at(1, 2, 1), lock, false);
    tracker_switch_out(s.tracker, at(1, 2, 1), THREAD_SLEEPING);
    tracker_sample(s.tracker, at(4, 1, 0), work, 4 * NS_PER_MS);
    tracker_cut(s.tracker, 7 * NS_PER_MS);
    assert_string_equal(states_of(&s, 2), "run 0-1, sleep 1-7");
    expect_total(&s, WALL_TIME, work, 7, 1);
    expect_total(&s, WALL_TIME, lock, 6, 1);

    tracker_sample(s.tracker, at(8, 1, 0), work, 4 * NS_PER_MS);
    tracker_end(s.tracker, 8 * NS_PER_MS);
    assert_string_equal(states_of(&s, 1), "run 0-7, run 7-8");
    expect_total(&s, WALL_TIME, work, 8, 2);
    expect_total(&s, WALL_TIME, lock, 7, 1);
}

TEST(a_wake_up_just_before_the_switch_makes_the_wait_a_delay)
{
    SCENE(s, .wakeups = true);
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_wake(s.tracker, at(2, 1, 1), 2, 0);
    tracker_switch_out(s.tracker, at(2, 1, 0), THREAD_SLEEPING);
    tracker_switch_in(s.tracker, at(5, 1, 0));
    tracker_end(s.tracker, 6 * NS_PER_MS);

    assert_string_equal(states_of(&s, 1), "run 0-2, ready 2-5, run 5-6");
    assert_int_equal(s.builder.profile->wakeups.count, 1);
    assert_int_equal(s.builder.profile->wakeups.items[0].waker, 2);
}

TEST(a_sample_is_reused_for_preemptions_until_its_thread_progresses_or_blocks)
{
    SCENE(s, 0);
    stack_id work = stack_named(&s, "work");
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_sample(s.tracker, at(2, 1, 0), work, 2 * NS_PER_MS);
    const int64_t turns[][2] = { { 3, 13 }, { 14, 24 }, { 30, 40 } };
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        tracker_switch_out(s.tracker, at(turns[i][0], 1, 0), THREAD_RUNNABLE);
        tracker_switch_in(s.tracker, at(turns[i][1], 1, 0));
    }
    tracker_sample(s.tracker, at(41, 1, 0), work, 2 * NS_PER_MS);
    tracker_switch_out(s.tracker, at(41, 1, 0), THREAD_SLEEPING);
    tracker_switch_in(s.tracker, at(42, 1, 0));
    tracker_switch_out(s.tracker, at(42, 1, 0), THREAD_RUNNABLE);
    tracker_end(s.tracker, 50 * NS_PER_MS);

    expect_total(&s, OFF_CPU, builder_marker(&s.builder, work, RUNNABLE_NAME), 20, 2);
}

TEST(a_stack_that_was_read_counts_only_for_the_wait_that_was_open)
{
    SCENE(s, 0);
    stack_id late = stack_named(&s, "late"), seen = stack_named(&s, "seen");
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_wait_stack(s.tracker, at(1, 1, 0), late, true);
    tracker_switch_out(s.tracker, at(2, 1, 0), THREAD_SLEEPING);
    tracker_switch_in(s.tracker, at(5, 1, 0));
    tracker_switch_out(s.tracker, at(6, 1, 0), THREAD_SLEEPING);
    tracker_wait_stack(s.tracker, at(8, 1, 0), seen, true);
    tracker_flush(s.tracker, 600 * NS_PER_MS);
    assert_string_equal(states_of(&s, 1), "run 0-2, sleep 2-5, run 5-6, sleep 6-500");
    tracker_end(s.tracker, 1000 * NS_PER_MS);

    expect_total(&s, OFF_CPU, late, 0, 0);
    expect_total(&s, OFF_CPU, stack_named(&s, UNSEEN_WAIT_NAME), 3, 1);
    expect_total(&s, OFF_CPU, seen, 994, 1);
}

TEST(running_time_far_from_any_sample_is_given_to_no_stack)
{
    SCENE(s, 0);
    stack_id work = stack_named(&s, "work");
    tracker_switch_in(s.tracker, at(0, 1, 0));
    for (int64_t ms = 10; ms <= 1000; ms += 10)
        tracker_sample(s.tracker, at(ms, 1, 0), work, NS_PER_MS);
    tracker_end(s.tracker, 1000 * NS_PER_MS);
    assert_string_equal(states_of(&s, 1), "run 0-1000");
    expect_total(&s, WALL_TIME, work, 102, 100);
    expect_total(&s, WALL_TIME, stack_named(&s, UNSEEN_RUN_NAME), 898, 0);
}

TEST(a_preempted_thread_waits_where_it_was_just_sampled)
{
    SCENE(s, 0);
    stack_id work = stack_named(&s, "work"), unseen = stack_named(&s, UNSEEN_WAIT_NAME);
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_sample(s.tracker, at(1, 1, 0), work, NS_PER_MS);
    tracker_switch_out(s.tracker, at(2, 1, 0), THREAD_RUNNABLE);
    tracker_switch_in(s.tracker, at(5, 1, 0));
    tracker_switch_out(s.tracker, at(7, 1, 0), THREAD_RUNNABLE);
    tracker_end(s.tracker, 11 * NS_PER_MS);
    expect_total(&s, OFF_CPU, builder_marker(&s.builder, work, RUNNABLE_NAME), 3, 1);
    expect_total(&s, OFF_CPU, builder_marker(&s.builder, unseen, RUNNABLE_NAME), 4, 1);
}

TEST(a_loss_is_a_gap_except_for_threads_on_other_cpus)
{
    SCENE(s, 0);
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_switch_in(s.tracker, at(0, 2, 1));
    tracker_switch_out(s.tracker, at(5, 2, 1), THREAD_SLEEPING);
    tracker_switch_out(s.tracker, at(9, 1, 0), THREAD_SLEEPING);
    tracker_switch_in(s.tracker, at(10, 3, 0));
    tracker_switch_in(s.tracker, at(20, 2, 1));
    tracker_note_loss(s.tracker, 0);
    tracker_switch_in(s.tracker, at(30, 1, 0));
    tracker_end(s.tracker, 40 * NS_PER_MS);
    assert_string_equal(states_of(&s, 1), "run 0-9, sleep 9-10, gap 10-30, run 30-40");
    assert_string_equal(states_of(&s, 2), "run 0-5, sleep 5-10, gap 10-20, run 20-40");
    assert_string_equal(states_of(&s, 3), "gap 10-40");
    expect_total(&s, WALL_TIME, stack_named(&s, GAP_NAME), 60, 0);
    expect_total(&s, OFF_CPU, stack_named(&s, GAP_NAME), 0, 0);
}

TEST(records_that_contradict_each_other_leave_a_gap)
{
    SCENE(s, .all_switches = true);
    tracker_switch_in(s.tracker, at(0, 1, 0));
    tracker_switch_in(s.tracker, at(5, 1, 1));
    tracker_switch_out(s.tracker, at(6, 1, 1), THREAD_SLEEPING);
    tracker_switch_out(s.tracker, at(9, 1, 1), THREAD_SLEEPING);
    tracker_switch_in(s.tracker, at(10, 2, 0));
    tracker_switch_in(s.tracker, at(12, 3, 0));
    tracker_end(s.tracker, 20 * NS_PER_MS);
    assert_string_equal(states_of(&s, 1), "gap 0-5, run 5-6, gap 6-9, sleep 9-20");
    assert_string_equal(states_of(&s, 2), "gap 10-20");
}

TEST(a_pause_is_a_gap_and_no_part_of_wall_time)
{
    SCENE(s, 0);
    tracker_found_state(s.tracker, at(0, 1, 0), THREAD_RUNNING);
    tracker_switch_in(s.tracker, at(3, 1, 1));
    tracker_pause(s.tracker, 10 * NS_PER_MS);
    tracker_fork(s.tracker, at(15, 2, 0));
    tracker_resume(s.tracker);
    tracker_found_state(s.tracker, at(20, 1, 0), THREAD_SLEEPING);
    tracker_end(s.tracker, 30 * NS_PER_MS);
    assert_string_equal(states_of(&s, 1), "ready 0-3, run 3-10, gap 10-20, sleep 20-30");
    assert_string_equal(states_of(&s, 2), "");
    expect_total(&s, WALL_TIME, stack_named(&s, GAP_NAME), 0, 0);
}

static uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = hash_mix(*seed, 1) + 1;
    return (uint32_t)(*seed % below);
}

static void take_any_step(struct scene *s, struct thread_event thread, uint64_t *seed)
{
    stack_id stack = stack_named(s, draw(seed, 2) ? "a" : "b");
    uint32_t step = draw(seed, 40);
    if (step < 10)
        tracker_switch_in(s->tracker, thread);
    else if (step < 20)
        tracker_switch_out(s->tracker, thread, THREAD_RUNNABLE + draw(seed, 3));
    else if (step < 30)
        tracker_sample(s->tracker, thread, stack, NS_PER_MS);
    else if (step < 34)
        tracker_wake(s->tracker, thread, 0, 0);
    else if (step < 37)
        tracker_wait_stack(s->tracker, thread, stack, draw(seed, 2));
    else if (step < 38)
        tracker_found_state(s->tracker, thread, THREAD_RUNNING + draw(seed, 4));
    else if (step < 39)
        tracker_note_loss(s->tracker, draw(seed, 2) ? thread.cpu : ANY_CPU);
    else
        tracker_flush(s->tracker, thread.time);
}

TEST(random_events_cover_each_thread_lifetime_once)
{
    for (uint64_t round = 0, seed = 1; round < 50; round++) {
        SCENE(s, .all_switches = round % 2);
        int64_t ms = 0;
        for (uint32_t tid = 1; tid <= THREADS; tid++)
            tracker_fork(s.tracker, at(ms, tid, 0));
        for (int step = 0; step < 2000; step++) {
            uint32_t tid = 1 + draw(&seed, THREADS), cpu = draw(&seed, 2);
            take_any_step(&s, at(ms += draw(&seed, 5), tid, cpu), &seed);
        }
        tracker_end(s.tracker, ms * NS_PER_MS);

        int64_t reached[THREADS + 1] = { 0 }, wall[THREADS + 1] = { 0 };
        vec_each(row, &s.builder.profile->thread_states) {
            assert_int_equal(row->time, reached[row->thread]);
            reached[row->thread] += row->duration;
        }
        const struct samples *rows = &s.builder.profile->events.items[WALL_TIME].samples;
        for (size_t row = 0; row < rows->rows; row++)
            wall[rows->thread[row]] += rows->weight[row];
        for (uint32_t tid = 1; tid <= THREADS; tid++) {
            assert_int_equal(reached[tid], ms * NS_PER_MS);
            assert_int_equal(wall[tid], ms * NS_PER_MS);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_has_its_stack_and_a_separate_scheduling_delay),
        cmocka_unit_test(a_cut_writes_everything_before_it_and_nothing_twice),
        cmocka_unit_test(a_wake_up_just_before_the_switch_makes_the_wait_a_delay),
        cmocka_unit_test(a_sample_is_reused_for_preemptions_until_its_thread_progresses_or_blocks),
        cmocka_unit_test(a_stack_that_was_read_counts_only_for_the_wait_that_was_open),
        cmocka_unit_test(running_time_far_from_any_sample_is_given_to_no_stack),
        cmocka_unit_test(a_preempted_thread_waits_where_it_was_just_sampled),
        cmocka_unit_test(a_loss_is_a_gap_except_for_threads_on_other_cpus),
        cmocka_unit_test(records_that_contradict_each_other_leave_a_gap),
        cmocka_unit_test(a_pause_is_a_gap_and_no_part_of_wall_time),
        cmocka_unit_test(random_events_cover_each_thread_lifetime_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
