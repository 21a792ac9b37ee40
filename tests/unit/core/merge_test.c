#include "tests/unit/core/exported.h"

#include "core/profile/merge/merge.h"

#define MERGED(result, a, b) SCOPED(fixture_free) struct builder result = merged(&(a), &(b))

static struct profile *try_to_merge(const struct builder *a, const struct builder *b,
                                    struct error *err)
{
    return profiles_merge((struct merge_input[]){ { a->profile, "a" }, { b->profile, "b" } }, 2,
                          err);
}

static struct builder merged(const struct builder *a, const struct builder *b)
{
    struct error err;
    struct builder result = { try_to_merge(a, b, &err) };
    assert_non_null(result.profile);
    return result;
}

static void assert_notice(const struct builder *b, const char *part)
{
    vec_each(notice, &b->profile->notices)
        if (strstr(profile_string(b->profile, notice->text), part))
            return;
    fail_msg("no notice has \"%s\"", part);
}

/* One sample of process 10, in a recording that lasts 10 s. */
static void record(struct builder *b, const char *host, int64_t start_second, const char *stack,
                   int64_t weight)
{
    builder_fact_text(b, FACT_HOST, host);
    builder_fact_number(b, FACT_START_UNIX_NS, start_second * NS_PER_SECOND);
    builder_fact_number(b, FACT_DURATION_NS, 10 * NS_PER_SECOND);
    builder_fact_number(b, FACT_CPU_TIME_NS, weight);
    add_sample(b, thread_of(b, 10, 10, "app"), stack_of(b, stack), weight);
}

TEST(an_inlined_static_of_an_older_file_joins_that_of_a_newer)
{
    FIXTURE(old, 0);
    FIXTURE(new, 0);
    add_sample(&old, 0, stack_of(&old, "main>step"), 1);
    add_sample(&new, 0, stack_of(&new, "main>step"), 2);
    vec_last(&old.profile->frames).declaration_line = 7;
    vec_last(&new.profile->frames).declaration_line = 7;
    vec_last(&new.profile->functions).defined_at = builder_string(&new, "/app.c:7");
    MERGED(joined, old, new);
    assert_int_equal(joined.profile->functions.count, new.profile->functions.count);
    vec_last(&old.profile->frames).declaration_line = 8;
    MERGED(apart, old, new);
    assert_int_equal(apart.profile->functions.count, new.profile->functions.count + 1);
}

TEST(like_events_add_up_at_the_finer_scale_and_unlike_ones_stay_apart)
{
    FIXTURE(a, 0);
    FIXTURE(b, SAMPLE_COUNT | SAMPLE_THREAD);
    add_sample(&a, 0, stack_of(&a, "main work"), 3);
    b.profile->events.items[0].decimals = 2;
    b.profile->events.items[0].frequency = 99;
    builder_sample(&b, 0, &(struct sample){ stack_of(&b, "main work"), 25, .count = 4 });
    struct event other = { builder_string(&b, "cpu-clock"), builder_string(&b, "bytes") };
    builder_sample(&b, builder_event(&b, other), &(struct sample){ stack_of(&b, "main"), 7 });
    MERGED(sum, a, b);
    assert_folded(&sum, "", "[unknown];main;work 3.25\n");
    assert_folded(&sum, "value=samples", "[unknown];main;work 5\n");
    assert_folded(&sum, "event=cpu-clock (bytes)", "main 7\n");
    assert_int_equal(sum.profile->events.items[0].frequency, 0);

    struct error err;
    a.profile->events.items[0].samples.weight[0] = INT64_MAX / 50;
    assert_null(try_to_merge(&a, &b, &err));
    assert_contains(err.text, "more than 63 bits");
}

TEST(times_and_cpus_that_some_lack_are_dropped)
{
    FIXTURE(a, USUAL_COLUMNS);
    FIXTURE(b, 0);
    record(&a, "one", 100, "main", 1);
    add_sample(&b, 0, stack_of(&b, "other"), 2);
    MERGED(sum, a, b);
    assert_int_equal(sum.profile->events.items[0].columns, SAMPLE_THREAD);
    assert_folded(&sum, "", "app;main 1\n[unknown];other 2\n");
    assert_notice(&sum, "no times, since those of b had none");
    assert_null(profile_fact(sum.profile, FACT_CPU_TIME_NS));
    assert_null(profile_fact(sum.profile, FACT_DURATION_NS));
}

TEST(later_recordings_of_one_process_follow_each_other)
{
    FIXTURE(a, USUAL_COLUMNS);
    FIXTURE(b, USUAL_COLUMNS);
    record(&a, "one", 90000, "late", 1);
    record(&b, "one", 100, "early", 2);
    MERGED(sum, a, b);
    assert_folded(&sum, "time=0,10&pid=10", "app;early 2\n");
    assert_folded(&sum, "time=10,11&pid=10&cpu=0", "app;late 1\n");
    assert_int_equal(profile_fact_number(sum.profile, FACT_DURATION_NS, 0), 20 * NS_PER_SECOND);
    assert_int_equal(profile_fact_number(sum.profile, FACT_CPU_TIME_NS, 0), 3);
    assert_null(profile_fact(sum.profile, FACT_START_UNIX_NS));
    assert_notice(&sum, "b at 0 s, a at 10 s");
}

TEST(hosts_recorded_together_share_a_clock_but_no_pid_or_cpu)
{
    FIXTURE(a, USUAL_COLUMNS);
    FIXTURE(b, USUAL_COLUMNS);
    record(&a, "one", 100, "here", 1);
    record(&b, "two", 103, "there", 2);
    MERGED(sum, a, b);
    assert_folded(&sum, "pid=10", "app;here 1\n");
    assert_folded(&sum, "pid=10000010&tid=10000010&time=3,4", "app;there 2\n");
    assert_null(sum.profile->events.items[0].samples.cpu);
    assert_string_equal(profile_fact_text(sum.profile, FACT_HOST), "one + two");
    assert_int_equal(profile_fact_number(sum.profile, FACT_START_UNIX_NS, 0), 100 * NS_PER_SECOND);
    assert_int_equal(profile_fact_number(sum.profile, FACT_DURATION_NS, 0), 13 * NS_PER_SECOND);
}

/* Every function that this is given lies at the same address. The text may be NULL. */
static void build(struct builder *b, const char *build_id, const char *function, const char *text)
{
    record(b, "one", 100, function, 1);
    b->profile->modules.items[1].build_id = builder_string(b, build_id);
    struct code code = { 0, 1, builder_string(b, function), MACHINE_X86_64 };
    struct source_text source = { builder_string(b, "app.c"), 0, 1, builder_string(b, text) };
    assert_true(vec_push(&b->profile->code, code));
    assert_true(!text || vec_push(&b->profile->sources, source));
}

TEST(builds_keep_only_the_code_and_source_that_are_true_of_them)
{
    static const struct {
        const char *ids[2], *second_text;
        size_t modules, code, sources;
    } cases[] = {
        { { "aa", "aa" }, NULL, 1, 1, 1 },    { { "aa", "bb" }, "one\ntwo\n", 2, 2, 1 },
        { { "aa", "bb" }, "new\n", 2, 2, 0 }, { { "aa", "bb" }, NULL, 2, 2, 0 },
        { { "", "" }, "one\n", 1, 0, 1 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FIXTURE(a, 0);
        FIXTURE(b, 0);
        build(&a, cases[i].ids[0], "old", "one\n");
        build(&b, cases[i].ids[1], "new", cases[i].second_text);
        MERGED(sum, a, b);
        assert_folded(&sum, "", "old 1\nnew 1\n");
        assert_int_equal(sum.profile->modules.count - 1, cases[i].modules);
        assert_int_equal(sum.profile->code.count, cases[i].code);
        assert_int_equal(sum.profile->sources.count, cases[i].sources);
        if (cases[i].modules == 2)
            assert_folded(&sum, "dso=app@bb", "new 1\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inlined_static_of_an_older_file_joins_that_of_a_newer),
        cmocka_unit_test(like_events_add_up_at_the_finer_scale_and_unlike_ones_stay_apart),
        cmocka_unit_test(times_and_cpus_that_some_lack_are_dropped),
        cmocka_unit_test(later_recordings_of_one_process_follow_each_other),
        cmocka_unit_test(hosts_recorded_together_share_a_clock_but_no_pid_or_cpu),
        cmocka_unit_test(builds_keep_only_the_code_and_source_that_are_true_of_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
