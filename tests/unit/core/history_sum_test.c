#include "tests/unit/core/fixture.h"

#include "core/history/segment.h"
#include "core/history/sum/sum.h"
#include "core/profile/file/writer.h"
#include "core/profile/heap.h"
#include "core/profile/labels.h"
#include "core/profile/process_tree.h"

#include <errno.h>

#define DAY_ONE (20000 * NS_PER_DAY)
#define SECONDS(count) ((count)*NS_PER_SECOND)
#define SUM(name, ...)          \
    SCOPED(sum_release)         \
    struct sum *name = sum_new( \
        &(struct sum_options){ .period = { DAY_ONE, DAY_ONE + NS_PER_HOUR }, __VA_ARGS__ })
#define RESULT(name, sum) SCOPED(profile_release) struct profile *name = finish(sum)

/* NULL labels stand for a roll-up. */
static void add_part(struct sum *sum, const struct profile *profile, int64_t second,
                     const char *labels, struct period part)
{
    SCOPED(label_pairs_free) struct label_pairs sender = { 0 };
    struct error err;
    assert_true(label_pairs_parse(&sender, labels ? labels : "", &err));
    struct sum_input input = { .profile = profile,
                               .start = DAY_ONE + SECONDS(second),
                               .sender = labels ? &sender : NULL,
                               .period = { DAY_ONE + part.from, DAY_ONE + part.to } };
    assert_true(sum_add(sum, &input, &err));
}

static void add(struct sum *sum, const struct profile *profile, int64_t second, const char *labels)
{
    add_part(sum, profile, second, labels, (struct period){ 0, NS_PER_HOUR });
}

static struct profile *finish(struct sum *sum)
{
    struct error err;
    struct profile *profile = sum_finish(sum, &err);
    assert_non_null(profile);
    return profile;
}

static int64_t total_of(const struct profile *profile, const char *name)
{
    vec_each(event, &profile->events) {
        int64_t total = 0;
        for (size_t row = 0; row < event->samples.rows; row++)
            total += event->samples.weight[row];
        if (strcmp(profile_string(profile, event->name), name) == 0)
            return total;
    }
    return -1;
}

static bool tells(const struct profile *profile, const char *part)
{
    vec_each(notice, &profile->notices)
        if (strstr(profile_string(profile, notice->text), part))
            return true;
    return false;
}

static void add_one(struct sum *sum, const char *name, const char *unit, int64_t weight,
                    int64_t second, const char *labels)
{
    FIXTURE(b, 0);
    name_event(&b, name, unit);
    if (weight)
        add_sample(&b, 0, stack_of(&b, "main"), weight);
    add(sum, b.profile, second, labels);
}

TEST(cpu_time_adds_up_in_any_unit_and_other_events_stay_apart)
{
    SUM(sum, .form = SUM_SAMPLES);
    FIXTURE(agent, USUAL_COLUMNS);
    add_usual_samples(&agent);
    struct event twin = agent.profile->events.items[0];
    twin.name = builder_string(&agent, "task-clock");
    twin.samples = (struct samples){ 0 };
    builder_sample(&agent, builder_event(&agent, twin), &(struct sample){ .weight = 500 });
    add_one(sum, "cycles", UNIT_COUNT, 7, 0, "");
    add(sum, agent.profile, 0, "");
    add_one(sum, "cpu/nanoseconds", UNIT_NANOSECONDS, 100, 0, "");
    add_one(sum, "cpu-clock", "microseconds", 2, 0, "");
    add_one(sum, "cycles", "bytes", 9, 0, "");
    add_one(sum, "cycles", UNIT_COUNT, 64, 3600, "");
    RESULT(merge, sum);
    assert_int_equal(merge->events.items[0].measure, MEASURES_CPU_TIME);
    assert_int_equal(total_of(merge, "cpu-clock"), 2131);
    assert_int_equal(total_of(merge, "task-clock"), 500);
    assert_int_equal(total_of(merge, "cycles"), 7);
    assert_int_equal(total_of(merge, "cycles (bytes)"), 9);
    assert_null(merge->events.items[0].samples.time);
    assert_true(tells(merge, "have no times"));
}

TEST(only_the_latest_snapshots_count_also_through_rollups)
{
    SUM(early, .form = SUM_SNAPSHOTS, .is_rollup = true);
    SUM(late, .form = SUM_SNAPSHOTS, .is_rollup = true);
    add_one(early, "inuse_space/bytes", "bytes", 1, 0, "pod=replaced");
    add_one(early, "inuse_space/bytes", "bytes", 2, 900, "pod=a\nversion=1");
    add_one(early, "inuse_space/bytes", "bytes", 4, 900, "pod=emptied");
    add_one(early, "inuse_space/bytes", "bytes", 8, 905, "pod=b");
    add_one(late, "inuse_space/bytes", "bytes", 16, 920, "pod=a\nversion=2");
    add_one(late, "inuse_space/bytes", "bytes", 32, 910, "pod=a\nversion=2");
    add_one(late, "inuse_space/bytes", "bytes", 0, 910, "pod=emptied");
    add_one(late, "alloc_space/bytes", "bytes", 64, 910, "pod=a");
    RESULT(first, early);
    RESULT(second, late);
    for (int order = 0; order < 2; order++) {
        SUM(sum, .form = SUM_STACKS, .drops_instances = true);
        add(sum, order ? first : second, 0, NULL);
        add(sum, order ? second : first, 0, NULL);
        RESULT(merge, sum);
        assert_int_equal(total_of(merge, "inuse_space/bytes"), 8 + 16);
        assert_int_equal(total_of(merge, "alloc_space/bytes"), -1);
        assert_false(profile_has_label_key(merge, SNAPSHOT_LABEL));
        assert_true(tells(merge, "cannot be added up over time"));
    }
}

TEST(a_wait_is_cut_at_the_edges_and_its_parts_add_up)
{
    FIXTURE(b, SAMPLE_TIME | SAMPLE_DURATION | SAMPLE_THREAD);
    name_event(&b, EVENT_OFF_CPU, UNIT_NANOSECONDS);
    thread_id thread = thread_of(&b, 10, 10, "app");
    stack_of(&b, "in no sample");
    builder_row(&b, TABLE_WAKEUPS, &(struct wakeup){ 9, thread, thread, stack_of(&b, "unlock") });
    builder_sample(&b, 0,
                   &(struct sample){ stack_of(&b, "main"), 1000, 5, 1000, .thread = thread });
    builder_row(&b, TABLE_THREAD_STATES,
                &(struct thread_state){ 5, 1000, .thread = thread, .kind = THREAD_SLEEPING });
    SUM(sum, .form = SUM_SAMPLES);
    add_part(sum, b.profile, 0, "", (struct period){ 0, 305 });
    add_part(sum, b.profile, 0, "", (struct period){ 405, 5000 });
    RESULT(merge, sum);
    const struct samples *s = &merge->events.items[0].samples;
    assert_int_equal(total_of(merge, EVENT_OFF_CPU), 900);
    assert_int_equal(s->count[0] + s->count[1], 1);
    assert_int_equal(s->time[1], 405);
    assert_int_equal(s->duration[1], 600);
    location_id waker = merge->stacks.items[merge->wakeups.items[0].stack].location;
    assert_true(
        profile_function_has_name(merge, profile_physical_function(merge, waker), "unlock"));
    assert_int_equal(merge->thread_states.count, 3);
    assert_int_equal(merge->thread_states.items[1].kind, THREAD_UNKNOWN);
    assert_int_equal(merge->thread_states.items[1].duration, 100);
}

TEST(a_task_is_one_task_on_its_host_and_another_on_the_next)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_sample(&b, thread_of(&b, 10, 11, "app"), stack_of(&b, "main"), 1);
    SUM(sum, .form = SUM_SAMPLES);
    add(sum, b.profile, 0, "host=a\npassword=hunter2");
    add(sum, b.profile, 0, "host=b");
    add(sum, b.profile, 10, "host=a");
    RESULT(merge, sum);
    const struct samples *s = &merge->events.items[0].samples;
    assert_int_equal(s->thread[0], s->thread[2]);
    assert_int_equal(merge->threads.items[s->thread[1]].tid, 10000011);
    assert_int_equal(s->time[2], SECONDS(10));
    assert_null(s->cpu);
    assert_true(labels_match(merge, s->labels[0], "password", "***"));
}

/* A segment of 10 seconds with one sample of pid 10, as it is read back. */
static void add_titled(struct sum *sum, int64_t second, const char *name, const char *title,
                       struct process_fact origin)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_sample(&b, thread_of(&b, 10, 10, name), stack_of(&b, "main"), 1);
    builder_fact_number(&b, FACT_DURATION_NS, SECONDS(10));
    origin.process = 1;
    builder_row(&b, TABLE_PROCESS_FACTS, &origin);
    builder_row(&b, TABLE_PROCESS_FACTS,
                &(struct process_fact){
                    .process = 1, .kind = PROCESS_TITLE, .text = builder_string(&b, title) });
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct error err;
    assert_true(profile_encode(b.profile, &bytes, &err));
    SCOPED(profile_release) struct profile *segment = history_decode(&bytes, &err);
    assert_non_null(segment);
    add(sum, segment, second, "");
}

TEST(a_process_has_its_longest_title_and_a_masked_name)
{
    SUM(sum, .form = SUM_SAMPLES);
    const char *titles[] = { "first", "longest", "longest", "last" };
    for (int64_t i = 0; i < 4; i++)
        add_titled(sum, 10 * i, "w token=hunter2", titles[i],
                   (struct process_fact){ .kind = PROCESS_FOUND });
    RESULT(merge, sum);
    assert_int_equal(merge->processes.count, 2);
    assert_string_equal(process_command(merge, 1), "longest");
    assert_string_equal(profile_string(merge, merge->processes.items[1].name), "w token=***");
    assert_string_equal(profile_string(merge, merge->threads.items[1].name), "w token=***");
}

TEST(a_reused_pid_has_its_own_title)
{
    const struct process_fact origins[] = { { .kind = PROCESS_FOUND },
                                            { .kind = PROCESS_FORKED },
                                            { .kind = PROCESS_FOUND, .number = 77 } };
    const char *titles[] = { "first", "second", "third" };
    SUM(sum, .form = SUM_SAMPLES);
    for (int64_t i = 0; i < 3; i++) {
        add_titled(sum, 20 * i, "w", titles[i], origins[i]);
        add_titled(sum, 20 * i + 10, "w", titles[i], origins[i == 2 ? 2 : 0]);
    }
    RESULT(merge, sum);
    assert_int_equal(merge->processes.count, 4);
    for (uint32_t i = 0; i < 3; i++) {
        assert_string_equal(process_command(merge, i + 1), titles[i]);
        assert_int_equal(process_pid_reuse(merge, i + 1), i);
    }
}

static void add_build(struct sum *sum, const char *build_id)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main@3 0x10"), 1);
    b.profile->modules.items[1].build_id = builder_string(&b, build_id);
    struct source_text source = { builder_string(&b, "app.c"), .first_line = 1 };
    source.text = builder_string(&b, "int main\n");
    builder_row(&b, TABLE_SOURCES, &source);
    builder_row(&b, TABLE_CODE, &(struct code){ 1, 1, builder_string(&b, "\xc3") });
    add(sum, b.profile, 0, "");
}

TEST(builds_join_by_name_without_their_code_and_source)
{
    for (int builds = 1; builds <= 2; builds++) {
        SUM(sum, .form = SUM_SAMPLES);
        add_build(sum, "aa");
        add_build(sum, builds == 1 ? "aa" : "bb");
        RESULT(merge, sum);
        assert_int_equal(merge->modules.count, 2);
        assert_int_equal(merge->functions.count, 2 + builds); /* none, main and each 0x10 */
        assert_int_equal(merge->sources.count, 2 - builds);
        assert_int_equal(merge->code.count, 2 - builds);
        assert_int_equal(tells(merge, "several builds of app"), builds == 2);
    }
}

TEST(losses_follow_their_host_through_a_rollup)
{
    SUM(both, .form = SUM_STACKS, .is_rollup = true);
    for (int64_t amount = 1; amount <= 2; amount++) {
        FIXTURE(b, 0);
        add_sample(&b, 0, stack_of(&b, "main"), 1);
        builder_loss(&b, (struct loss){ 0, amount, LOSS_SAMPLES });
        add(both, b.profile, 0, amount == 1 ? "host=a" : "host=b");
    }
    RESULT(rollup, both);
    SCOPED(label_pairs_free) struct label_pairs filter = { 0 };
    assert_true(label_pairs_add(&filter, "host", "b"));
    SUM(sum, .form = SUM_STACKS, .filter = &filter);
    add(sum, rollup, 0, NULL);
    RESULT(merge, sum);
    assert_int_equal(merge->events.count, 1);
    assert_int_equal(merge->losses.count, 1);
    assert_int_equal(merge->losses.items[0].amount, 2);
}

TEST(a_count_that_outgrows_its_row_gets_another)
{
    FIXTURE(b, SAMPLE_COUNT);
    builder_sample(&b, 0, &(struct sample){ stack_of(&b, "main"), 1, .count = UINT32_MAX / 2 });
    SUM(sum, .form = SUM_STACKS, .is_rollup = true);
    for (int i = 0; i < 3; i++)
        add(sum, b.profile, 0, "");
    RESULT(rollup, sum);
    const struct samples *s = &rollup->events.items[0].samples;
    assert_int_equal(s->rows, 2);
    assert_int_equal((uint64_t)s->count[0] + s->count[1], UINT64_C(3) * (UINT32_MAX / 2));
}

TEST(what_was_freed_is_no_leak_in_a_merge)
{
    FIXTURE(b, 0);
    uint32_t bytes = heap_events_add(&b, 1);
    struct sample block = { stack_of(&b, "main"), 64, .thread = thread_of(&b, 10, 10, "app") };
    builder_sample(&b, bytes, &block);
    builder_sample(&b, bytes + 1, &block);
    builder_row(&b, TABLE_FREES, &(struct heap_free){ .lifetime = 5, .thread = block.thread });
    SUM(sum, .form = SUM_SAMPLES);
    add(sum, b.profile, 0, "");
    RESULT(merge, sum);
    assert_true(profile_derive_heap(merge)); /* as opening it does */
    assert_int_equal(total_of(merge, EVENT_ALLOC_BYTES), 64);
    assert_int_equal(total_of(merge, EVENT_LIVE_BYTES), 0);
}

TEST(a_loss_keeps_the_part_of_its_duration_that_is_in_range)
{
    FIXTURE(b, USUAL_COLUMNS);
    builder_fact_number(&b, FACT_DURATION_NS, 1000);
    builder_loss(&b, (struct loss){ .time = 300, .amount = 1, .duration = 250 });
    builder_loss(&b, (struct loss){ .time = 900, .amount = 1, .duration = 400 });
    SUM(sum, .form = SUM_SAMPLES);
    add_part(sum, b.profile, 0, "", (struct period){ 100, 1000 });
    RESULT(merge, sum);
    assert_int_equal(merge->losses.items[0].duration, 200);
    assert_int_equal(merge->losses.items[1].duration, 400);
}

TEST(long_names_count_towards_the_memory_limit)
{
    enum { LIMIT = 8 << 20, NAME_SIZE = 1 << 20 };
    SUM(sum, .form = SUM_STACKS, .memory_limit = LIMIT);
    SCOPED(free_pointer) char *name = calloc(NAME_SIZE + 1, 1);
    struct error err = { 0 };
    for (int i = 0; i < 2 * LIMIT / NAME_SIZE; i++) {
        FIXTURE(b, 0);
        add_sample(&b, 0, call(&b, 0, memset(name, 'a' + i, NAME_SIZE)), 1);
        struct sum_input input = { b.profile, DAY_ONE, .period = { 0, INT64_MAX } };
        if (!sum_add(sum, &input, &err))
            break;
    }
    assert_int_equal(err.code, E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_time_adds_up_in_any_unit_and_other_events_stay_apart),
        cmocka_unit_test(only_the_latest_snapshots_count_also_through_rollups),
        cmocka_unit_test(a_wait_is_cut_at_the_edges_and_its_parts_add_up),
        cmocka_unit_test(a_task_is_one_task_on_its_host_and_another_on_the_next),
        cmocka_unit_test(a_process_has_its_longest_title_and_a_masked_name),
        cmocka_unit_test(a_reused_pid_has_its_own_title),
        cmocka_unit_test(builds_join_by_name_without_their_code_and_source),
        cmocka_unit_test(losses_follow_their_host_through_a_rollup),
        cmocka_unit_test(a_count_that_outgrows_its_row_gets_another),
        cmocka_unit_test(what_was_freed_is_no_leak_in_a_merge),
        cmocka_unit_test(a_loss_keeps_the_part_of_its_duration_that_is_in_range),
        cmocka_unit_test(long_names_count_towards_the_memory_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
