#include "tests/unit/unit.h"

#include "collector/sources/outbox.h"
#include "core/base/buffer.h"

static const struct stack_roots no_roots;

/* Closes and frees the backlog. Returns a letter for each record that was in it. */
static const char *kinds_in(struct backlog *backlog, struct buffer *text)
{
    static const char letters[] = { [RECORD_SWITCH] = 's',
                                    [RECORD_LOST_TASK_RECORDS] = '!',
                                    [RECORD_PAUSE] = 'P',
                                    [RECORD_RESUME] = 'R',
                                    [RECORD_END] = 'E' };
    SCOPED(vec_release) record_vec records = { 0 };
    backlog_close(backlog);
    while (backlog_take(backlog, &records, 0))
        vec_each(record, &records)
            buffer_printf(text, "%c", letters[(*record)->kind]);
    backlog_free(backlog);
    return buffer_text(text);
}

TEST(posted_records_are_sorted_among_the_others_and_late_ones_are_rejected)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    SCOPED(outbox_free) struct outbox outbox = OUTBOX_INIT;
    struct backlog *backlog = backlog_new(1 << 20, &no_roots);
    backlog_add(backlog, &(struct record){ RECORD_SWITCH, .time = 10 });
    backlog_add(backlog, &(struct record){ RECORD_SWITCH, .time = 30 });
    assert_true(outbox_post(&outbox, &(struct record){ RECORD_PAUSE, .time = 20 }));
    outbox_drain(&outbox, backlog, 40);
    assert_false(outbox_post(&outbox, &(struct record){ RECORD_END, .time = 39 }));
    assert_true(outbox_post(&outbox, &(struct record){ RECORD_RESUME }));
    outbox_drain(&outbox, backlog, UINT64_MAX);
    assert_string_equal(kinds_in(backlog, &text), "sPsR");
}

TEST(a_full_backlog_drops_switches_but_keeps_pauses)
{
    static const enum record_kind kinds[] = { RECORD_SWITCH, RECORD_PAUSE, RECORD_RESUME,
                                              RECORD_SWITCH, RECORD_END };
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct backlog *backlog = backlog_new(1, &no_roots);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        backlog_add(backlog, &(struct record){ kinds[i], .time = i + 1 });
    assert_string_equal(kinds_in(backlog, &text), "sPR!!E");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(posted_records_are_sorted_among_the_others_and_late_ones_are_rejected),
        cmocka_unit_test(a_full_backlog_drops_switches_but_keeps_pauses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
