#include "tests/unit/core/fixture.h"

#include "core/query/views/sched/latency_view.h"

/* "r5 w2 s9" runs for 5 ns, waits for a CPU for 2 and sleeps for 9. ? is a gap, and _ a hole. */
static int64_t live(struct builder *b, thread_id thread, int64_t time, const char *story)
{
    static const char letters[] = "_rwsd?";
    for (char *rest = (char *)story; *rest; rest += *rest == ' ') {
        uint32_t kind = (uint32_t)(strchr(letters, *rest) - letters);
        struct thread_state state = { time, strtoll(rest + 1, &rest, 10), thread, kind };
        assert_true(!kind || vec_push(&b->profile->thread_states, state));
        time += state.duration;
    }
    return time;
}

/* One figure from each row, separated by spaces. */
static void assert_column(const struct builder *b, const char *query, const char *key,
                          const char *expected)
{
    json_auto_t *reply = ask(latency_reply, b, query);
    json_t *rows = json_object_get(reply, "rows");
    SCOPED(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < json_array_size(rows); i++) {
        SCOPED(free_pointer)
        char *value = json_dumps(json_object_get(json_array_get(rows, i), key), JSON_ENCODE_ANY);
        buffer_printf(&text, "%s%s", i ? " " : "", value);
    }
    assert_string_equal(buffer_text(&text), expected);
}

TEST(pieces_are_one_delay_under_the_last_name)
{
    FIXTURE(b, USUAL_COLUMNS);
    int64_t time = live(&b, thread_of(&b, 1, 1, "sh"), 0, "s5 w2 w3 r4");
    live(&b, thread_of(&b, 1, 1, "app"), time, "r6 w0 r1");
    assert_column(&b, "", "comm", "\"app\"");
    assert_column(&b, "", "switches", "2");
    assert_column(&b, "", "run_ns", "11");
    assert_column(&b, "", "worst", "{\"tid\": 1, \"start_ns\": 5, \"end_ns\": 10}");
}

TEST(only_a_delay_with_both_ends_recorded_is_measured)
{
    static const char *const stories[] = { "w9 r1",    "r1 ?5 w9 r1", "r1 w9 ?5 r1", "r1 s9 r1",
                                           "r1 s1 w9", "r1 s1 w9 r1", "w8 r1" };
    FIXTURE(b, USUAL_COLUMNS);
    thread_id thread = 0;
    for (uint32_t i = 0; i < COUNT_OF(stories); i++)
        live(&b, thread = thread_of(&b, 1, i + 1, "app"), 0, stories[i]);
    assert_true(vec_push(&b.profile->wakeups, (struct wakeup){ 0, 0, thread }));
    assert_column(&b, "sort=pid", "max_delay_ns", "null null null null null 9 8");
    assert_column(&b, "sort=max&order=asc&limit=3", "tid", "7 6 1");
    assert_column(&b, "sort=max&limit=3", "tid", "6 7 1");
}

TEST(a_tid_that_is_used_again_is_another_task)
{
    FIXTURE(b, USUAL_COLUMNS);
    live(&b, thread_of(&b, 1, 1, "app"), 0, "r3 w1 _5 r4");
    assert_column(&b, "sort=runtime", "run_ns", "4 3");
    assert_column(&b, "group=comm", "delays", "0");
}

TEST(the_p99_is_a_delay_that_happened_and_merges_exactly)
{
    FIXTURE(b, USUAL_COLUMNS);
    for (uint32_t tid = 1; tid <= 2; tid++) {
        thread_id thread = thread_of(&b, 1, tid, "app");
        int64_t time = live(&b, thread, 0, "r1");
        for (uint32_t delay = 1; delay <= 100 * tid; delay++) {
            char story[32];
            snprintf(story, sizeof story, "w%u r1", delay);
            time = live(&b, thread, time, story);
        }
    }
    assert_column(&b, "sort=pid", "p99_delay_ns", "99 198");
    assert_column(&b, "group=comm", "p99_delay_ns", "197");
    assert_column(&b, "group=comm", "mean_delay_ns", "83");
    assert_column(&b, "search=2", "max_delay_ns", "200");
}

TEST(the_total_is_of_the_rows_that_match_and_merged_rows_sort_by_their_size)
{
    FIXTURE(b, USUAL_COLUMNS);
    live(&b, thread_of(&b, 1, 1, "pool"), 0, "r1 w10 r1");
    live(&b, thread_of(&b, 1, 2, "pool"), 0, "r1 w30 r1");
    live(&b, thread_of(&b, 1, 3, "main"), 0, "r1 w500 r1");
    json_auto_t *reply = ask(latency_reply, &b, "search=pool");
    assert_int_equal(json_integer_value(member(reply, "total", "threads")), 2);
    assert_int_equal(json_integer_value(member(reply, "total", "mean_delay_ns")), 20);
    assert_int_equal(json_integer_value(member(reply, "total", "p99_delay_ns")), 30);
    assert_column(&b, "group=comm&sort=pid", "threads", "1 2");
}

TEST(invalid_queries_are_rejected)
{
    FIXTURE(b, USUAL_COLUMNS);
    assert_refused(latency_reply, &b, "", "hearth sched record");
    live(&b, thread_of(&b, 1, 1, "app"), 0, "r1");
    builder_fact_number(&b, FACT_SWITCH_CPUS, 0);
    assert_refused(latency_reply, &b, "cpu=0", "have no CPUs");
    assert_column(&b, "", "migrations", "null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_are_one_delay_under_the_last_name),
        cmocka_unit_test(only_a_delay_with_both_ends_recorded_is_measured),
        cmocka_unit_test(a_tid_that_is_used_again_is_another_task),
        cmocka_unit_test(the_p99_is_a_delay_that_happened_and_merges_exactly),
        cmocka_unit_test(the_total_is_of_the_rows_that_match_and_merged_rows_sort_by_their_size),
        cmocka_unit_test(invalid_queries_are_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
