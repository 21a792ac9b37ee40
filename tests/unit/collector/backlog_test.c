#include "tests/unit/unit.h"

#include "collector/records/backlog.h"

struct tally {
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
    struct backlog *backlog = backlog_new(1 << 20);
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

TEST(a_full_backlog_shortens_then_counts_and_keeps_task_records)
{
    enum { LIMIT = 1 << 20, SAMPLES = 5000 };
    static const uint8_t stack[30000];
    struct backlog *backlog = backlog_new(LIMIT);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_out_in_time_order_and_only_once_released),
        cmocka_unit_test(a_full_backlog_shortens_then_counts_and_keeps_task_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
