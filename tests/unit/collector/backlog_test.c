#include "tests/unit/unit.h"

#include "collector/records/backlog.h"

static const struct stack_roots no_roots;

struct tally {
    uint64_t switches, wait_stacks, last_wait_time;
    size_t whole, shortened, lost, task_records, bytes;
    uint64_t latest;
};

static void count(struct tally *tally, const struct record *record)
{
    assert_true(record->time >= tally->latest);
    tally->latest = record->time;
    tally->bytes += record->footprint;
    if (record->kind == RECORD_SAMPLE)
        ++*(record->sample.stack_shortened ? &tally->shortened : &tally->whole);
    tally->lost += record->kind == RECORD_LOST_SAMPLES ? record->lost : 0;
    tally->task_records += record->kind == RECORD_FORK;
    tally->switches += record->kind == RECORD_SWITCH;
    if (record->kind == RECORD_WAIT_STACK) {
        tally->wait_stacks++;
        tally->last_wait_time = record->time;
    }
}

static struct tally take_all(struct backlog *backlog)
{
    struct tally tally = { 0 };
    SCOPED(vec_release) record_vec records = { 0 };
    while (backlog_take(backlog, &records, 0) && records.count)
        vec_each(record, &records)
            count(&tally, *record);
    return tally;
}

TEST(records_come_out_in_time_order_and_only_once_released)
{
    struct backlog *backlog = backlog_new(1 << 20, &no_roots);
    const uint64_t times[] = { 30, 10, 50, 20, 40 };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        backlog_add(backlog, &(struct record){ .kind = RECORD_FORK, .time = times[i] });
    backlog_release(backlog, 40);
    struct tally tally = take_all(backlog);
    assert_int_equal(tally.task_records, 3);
    assert_int_equal(tally.latest, 30);
    backlog_close(backlog);
    assert_int_equal(take_all(backlog).task_records, 2);
    backlog_free(backlog);
}

TEST(lost_samples_keep_the_time_in_which_they_were_lost)
{
    struct backlog *backlog = backlog_new(1 << 20, &no_roots);
    struct record loss = { RECORD_LOST_SAMPLES, .time = 90, .lost = 3 };
    backlog_add(backlog, &loss); /* at an unknown time */
    record_widen_loss(&loss, 40, 60);
    backlog_add(backlog, &loss);
    loss.lost_since = 20;
    loss.lost_until = 50;
    backlog_add(backlog, &loss);
    backlog_close(backlog);
    SCOPED(vec_release) record_vec records = { 0 };
    assert_true(backlog_take(backlog, &records, 0));
    assert_int_equal(records.count, 1);
    assert_int_equal(records.items[0]->lost, 9);
    assert_int_equal(records.items[0]->lost_since, 20);
    assert_int_equal(records.items[0]->lost_until, 60);
    backlog_take(backlog, &records, 0);
    backlog_free(backlog);
}

TEST(a_full_backlog_shortens_then_counts_and_keeps_task_records)
{
    enum { LIMIT = 1 << 20, SAMPLES = 5000 };
    static const uint8_t stack[30000];
    struct backlog *backlog = backlog_new(LIMIT, &no_roots);
    struct record sample = { .kind = RECORD_SAMPLE,
                             .sample = { .stack = stack, .stack_size = sizeof stack } };
    for (sample.time = 1; sample.time <= SAMPLES; sample.time++) {
        backlog_add(backlog, &sample);
        if (sample.time % 100 == 0) {
            backlog_add(backlog, &(struct record){ .kind = RECORD_FORK, .time = sample.time });
            backlog_release(backlog, UINT64_MAX);
        }
    }
    struct tally tally = take_all(backlog);
    assert_true(tally.whole > 10 && tally.shortened > 10 && tally.lost > 10);
    assert_int_equal(tally.whole + tally.shortened + tally.lost, SAMPLES);
    assert_int_equal(tally.task_records, SAMPLES / 100);
    assert_true(tally.bytes <= LIMIT);

    backlog_add(backlog, &sample);
    backlog_close(backlog);
    assert_int_equal(take_all(backlog).whole, 1);
    backlog_free(backlog);
}

TEST(a_flood_of_wait_stacks_costs_neither_switches_nor_a_quiet_threads_stack)
{
    /* The switches alone must stay below a quarter of the limit. */
    enum { SWITCHES = 500, BUSY = 7, QUIET = 8 };
    static const uint8_t stack[8000];
    struct backlog *backlog = backlog_new(1 << 20, &no_roots);
    struct record wait = { RECORD_WAIT_STACK,
                           .sample = { .stack = stack, .stack_size = sizeof stack } };
    for (uint64_t i = 1; i <= SWITCHES; i++) {
        wait.time = NS_PER_SECOND + i;
        wait.tid = i <= SWITCHES - 3 ? BUSY : QUIET;
        backlog_add(backlog, &wait);
        backlog_add(backlog, &(struct record){ RECORD_SWITCH, .tid = wait.tid, .time = wait.time });
    }
    backlog_close(backlog);
    struct tally tally = take_all(backlog);
    assert_int_equal(tally.switches, SWITCHES);
    assert_int_equal(tally.last_wait_time, NS_PER_SECOND + SWITCHES);
    assert_in_range(tally.wait_stacks, 10, SWITCHES / 10);
    assert_int_equal(tally.wait_stacks + backlog_dropped_wait_stacks(backlog), SWITCHES);
    backlog_free(backlog);
}

TEST(dropped_switches_are_reported_at_both_ends_with_their_cpu)
{
    enum { SWITCHES = 100, KEPT = 11, CPU = 3 };
    struct backlog *backlog = backlog_new((KEPT - 1) * sizeof(struct record), &no_roots);
    for (uint64_t time = 1; time <= SWITCHES; time++)
        backlog_add(backlog, &(struct record){ RECORD_SWITCH, .cpu = CPU, .time = time });
    backlog_release(backlog, SWITCHES + 1);
    SCOPED(vec_release) record_vec records = { 0 };
    assert_true(backlog_take(backlog, &records, 0));
    assert_int_equal(records.count, KEPT + 2);
    for (size_t i = KEPT; i < records.count; i++) {
        assert_int_equal(records.items[i]->kind, RECORD_LOST_TASK_RECORDS);
        assert_int_equal(records.items[i]->cpu, CPU);
        assert_int_equal(records.items[i]->time, i == KEPT ? KEPT + 1 : SWITCHES);
        assert_int_equal(records.items[i]->lost, i == KEPT ? 0 : SWITCHES - KEPT);
    }
    assert_int_equal(backlog_taken_until(backlog), SWITCHES + 1);
    records_clear(&records);
    backlog_free(backlog);
}

/* Returns the bytes that the backlog keeps of a copy of 64 words, taken at `sp`. */
static size_t kept_of(struct stack_roots *roots, uint64_t sp, const uint64_t *words)
{
    struct backlog *backlog = backlog_new(1 << 20, roots);
    struct sample_record sample = { .register_mask = 1,
                                    .registers = &sp,
                                    .stack = (const uint8_t *)words,
                                    .stack_size = 64 * sizeof *words };
    backlog_add(backlog, &(struct record){ RECORD_SAMPLE, .tid = 7, .sample = sample });
    backlog_close(backlog);
    SCOPED(vec_release) record_vec records = { 0 };
    assert_true(backlog_take(backlog, &records, 0));
    size_t size = records.items[0]->sample.stack_size;
    records_clear(&records);
    backlog_free(backlog);
    return size;
}

TEST(a_stack_is_trimmed_only_where_it_shows_the_known_root)
{
    static struct stack_roots roots;
    const uint64_t root_at_9[64] = { [9] = 0x401020 }, other_at_9[64] = { [9] = 0x401021 };
    assert_int_equal(kept_of(&roots, 0x7000, root_at_9), 512);
    stack_roots_set(&roots, 7, 0x7050, 0x401020);
    assert_int_equal(kept_of(&roots, 0x7000, root_at_9), 0x50);
    assert_int_equal(kept_of(&roots, 0x7000, other_at_9), 512);
    assert_int_equal(kept_of(&roots, 0x7050, root_at_9), 512);
    assert_int_equal(kept_of(&roots, 0x6000, root_at_9), 512);
    assert_int_equal(kept_of(&roots, 0x8000, root_at_9), 512);
    stack_roots_disable(&roots, 7);
    stack_roots_set(&roots, 7, 0x7050, 0x401020);
    assert_int_equal(kept_of(&roots, 0x7000, root_at_9), 512);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_out_in_time_order_and_only_once_released),
        cmocka_unit_test(lost_samples_keep_the_time_in_which_they_were_lost),
        cmocka_unit_test(a_full_backlog_shortens_then_counts_and_keeps_task_records),
        cmocka_unit_test(a_flood_of_wait_stacks_costs_neither_switches_nor_a_quiet_threads_stack),
        cmocka_unit_test(dropped_switches_are_reported_at_both_ends_with_their_cpu),
        cmocka_unit_test(a_stack_is_trimmed_only_where_it_shows_the_known_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
