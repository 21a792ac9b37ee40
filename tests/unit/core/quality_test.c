#include "tests/unit/core/fixture.h"

#include "core/base/text.h"
#include "core/profile/losses.h"
#include "core/query/views/summary/summary.h"

static struct finding finding_of(const struct builder *b, const char *kind)
{
    struct error err;
    SCOPED(quality_free) struct quality quality = { 0 };
    assert_true(quality_assess(&quality, b->profile, &err));
    struct finding found = { .share = -1 };
    for (size_t i = 0; i < quality.finding_count; i++)
        if (strcmp(quality.findings[i].kind, kind) == 0)
            found = quality.findings[i];
    vec_each(notice, &quality.notices)
        if (strcmp(notice->kind, kind) == 0)
            snprintf(found.text, sizeof found.text, "%s", notice->text);
    return found;
}

static void assert_share(const struct builder *b, const char *kind, double share, bool significant)
{
    struct finding finding = finding_of(b, kind);
    assert_float_equal(finding.share, share, 1e-6);
    assert_int_equal(finding.significant, significant);
    assert_true(!significant || finding.remedy[0]);
}

/* One aggregated row, as the recorder keeps them. */
static void add_milliseconds(struct builder *b, stack_id stack, uint32_t count)
{
    builder_sample(b, 0, &(struct sample){ stack, count * NS_PER_MS, .count = count });
}

TEST(a_clean_profile_lists_its_shares_as_zero)
{
    FIXTURE(b, SAMPLE_COUNT);
    add_milliseconds(&b, stack_of(&b, "main"), 100);
    assert_share(&b, "lost", 0, false);
    assert_share(&b, "throttled", 0, false);
    assert_share(&b, "truncated", 0, false);
    assert_share(&b, "unnamed", 0, false);
    assert_share(&b, "unsampled", -1, false);
}

TEST(truncated_and_unnamed_are_shares_of_weight)
{
    FIXTURE(b, SAMPLE_COUNT);
    add_milliseconds(&b, call(&b, builder_truncated_root(&b, TRUNCATED_COPY_LIMIT), "f"), 20);
    add_milliseconds(&b, call(&b, builder_truncated_root(&b, TRUNCATED_NO_RULE), "f"), 5);
    add_milliseconds(&b, stack_of(&b, "0x10 f"), 65);
    add_milliseconds(&b, stack_of(&b, "f 0x20"), 10);
    assert_share(&b, "truncated", 0.25, true);
    assert_share(&b, "unnamed", 0.1, true);
    struct finding cut = finding_of(&b, "truncated"), unnamed = finding_of(&b, "unnamed");
    assert_contains(cut.text, "20.0% deeper than the stack copy, 5.0% in code without unwind");
    assert_contains(cut.remedy, "-fno-omit-frame-pointer");
    assert_contains(unnamed.text, "(app 10.0%); 42.9% of all frames");
}

TEST(lost_and_throttled_time_is_not_also_unsampled)
{
    FIXTURE(b, SAMPLE_COUNT);
    add_milliseconds(&b, stack_of(&b, "main"), 600);
    builder_loss(&b, (struct loss){ 0, 200, LOSS_SAMPLES });
    builder_loss(&b, (struct loss){ 0, 200 * NS_PER_MS, LOSS_THROTTLED_NS });
    builder_fact_number(&b, FACT_CPU_TIME_NS, NS_PER_SECOND);
    assert_share(&b, "lost", 0.25, true);
    assert_share(&b, "throttled", 0.2, true);
    assert_share(&b, "unsampled", 0, false);

    /* When whole CPUs are sampled, most of these belong to other programs. */
    builder_loss(&b, (struct loss){ 0, 5000, LOSS_SAMPLES });
    builder_fact_number(&b, FACT_PER_TASK, 0);
    for (int round = 0; round < 2; round++) {
        profile_discount_foreign_losses(b.profile);
        assert_int_equal(profile_lost_samples(b.profile), 400);
        assert_share(&b, "lost", 0.4, true);
    }
    builder_loss(&b, (struct loss){ 0, 5 * NS_PER_SECOND, LOSS_THROTTLED_NS });
    profile_discount_foreign_losses(b.profile);
    struct finding throttled = finding_of(&b, "throttled");
    assert_contains(throttled.text, "(400 ms)");
}

TEST(the_coverage_of_cycles_comes_from_the_clocks)
{
    FIXTURE(b, SAMPLE_COUNT);
    name_event(&b, "cycles", UNIT_COUNT);
    add_milliseconds(&b, stack_of(&b, "main"), 1000);
    builder_fact_number(&b, FACT_CPU_TIME_NS, NS_PER_SECOND);
    builder_fact_number(&b, FACT_PER_TASK, 1);
    builder_fact_number(&b, FACT_KERNEL_SAMPLED, 0);
    assert_share(&b, "unsampled", -1, false);

    builder_fact_number(&b, FACT_SYSTEM_TIME_NS, 700 * NS_PER_MS);
    assert_share(&b, "unsampled", 0.7, true);
    struct finding finding = finding_of(&b, "unsampled");
    assert_contains(finding.text, "was not sampled: time in the kernel.");

    builder_fact_number(&b, FACT_KERNEL_SAMPLED, 1);
    assert_share(&b, "unsampled", 0, false);
    name_event(&b, "cycles:k", UNIT_COUNT);
    assert_share(&b, "unsampled", 0.3, true);
}

TEST(unsampled_time_names_its_cause)
{
    FIXTURE(b, SAMPLE_COUNT);
    add_milliseconds(&b, stack_of(&b, "main"), 6);
    builder_fact_number(&b, FACT_PER_TASK, 1);
    builder_fact_number(&b, FACT_KERNEL_SAMPLED, 0);
    builder_fact_number(&b, FACT_CPU_TIME_NS, 7500000);
    assert_share(&b, "unsampled", 0.2, false);

    builder_fact_number(&b, FACT_CPU_TIME_NS, 600 * NS_PER_MS);
    builder_fact_number(&b, FACT_SYSTEM_TIME_NS, 590 * NS_PER_MS);
    assert_share(&b, "unsampled", 0.99, true);
    struct finding finding = finding_of(&b, "unsampled");
    assert_contains(finding.text, "(594 ms of 600 ms) was not sampled: time in the kernel.");

    builder_fact_number(&b, FACT_SYSTEM_TIME_NS, 300 * NS_PER_MS);
    builder_fact_number(&b, FACT_TASKS, 1);
    finding = finding_of(&b, "unsampled");
    assert_contains(finding.text, "was not sampled: time in the kernel.");

    builder_fact_number(&b, FACT_TASKS, 1000);
    for (uint32_t pid = 1; pid < 1000; pid++)
        thread_of(&b, pid, pid, "short");
    builder_fact_number(&b, FACT_SYSTEM_TIME_NS, 0);
    name_event(&b, "cycles", UNIT_COUNT);
    assert_share(&b, "unsampled", 0.99, true);
    finding = finding_of(&b, "unsampled");
    assert_contains(finding.text, "not sampled: tasks shorter than a sampling period.");
}

TEST(among_several_events_only_the_clock_measures_time)
{
    FIXTURE(b, SAMPLE_COUNT);
    name_event(&b, "page-faults", UNIT_COUNT);
    builder_sample(&b, 0, &(struct sample){ stack_of(&b, "main"), 171, .count = 500 });
    builder_fact_number(&b, FACT_CPU_TIME_NS, NS_PER_SECOND);
    assert_share(&b, "unsampled", -1, false);
    assert_true(vec_push(&b.profile->counters,
                         (struct counter){ builder_string(&b, "page-faults:u"), 49 }));
    struct finding finding = finding_of(&b, "rough_weights");
    assert_contains(finding.text, "page-faults add up to 171, but the counter shows 49");

    builder_event(&b,
                  (struct event){ builder_string(&b, "cpu-clock:u"),
                                  builder_string(&b, UNIT_NANOSECONDS), 0, SAMPLE_COUNT, 1000 });
    builder_sample(&b, 1, &(struct sample){ stack_of(&b, "main"), 500 * NS_PER_MS, .count = 500 });
    builder_loss(&b, (struct loss){ 0, 400, LOSS_SAMPLES });
    assert_share(&b, "unsampled", 0.3, true);
    builder_fact_number(&b, FACT_LOST_OF "page-faults", 400);
    assert_share(&b, "unsampled", 0.5, true);
    finding = finding_of(&b, "unsampled");
    assert_contains(finding.text, "cpu-clock:u leaves out time in the kernel");
}

TEST(no_samples_is_explained)
{
    FIXTURE(b, SAMPLE_COUNT);
    builder_fact_number(&b, FACT_CPU_TIME_NS, 400000);
    builder_fact_number(&b, FACT_DURATION_NS, NS_PER_MS);
    struct finding finding = finding_of(&b, "no_samples");
    assert_contains(finding.text, "too short (0.4 ms of CPU time) for one sample every 1 ms");
    builder_fact_number(&b, FACT_DURATION_NS, 2 * NS_PER_SECOND);
    finding = finding_of(&b, "no_samples");
    assert_contains(finding.text, "idle for the 2.00 s");
}

TEST(the_summary_counts_tasks_once_and_keeps_the_last_fact)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    add_sample(&b, thread_of(&b, 10, 11, "renamed"), 0, 1);
    thread_of(&b, 30, 30, "never sampled");
    builder_fact_text(&b, FACT_COMMAND, "first");
    builder_fact_text(&b, FACT_COMMAND, "last");
    struct error err;
    SCOPED(summary_free) struct summary summary = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink out = sink_to_memory(&text);
    assert_true(summary_build(&summary, b.profile, &err));
    assert_true(summary_write_members(&summary, &(struct json_writer){ &out }));
    assert_true(sink_finish(&out, &err));
    assert_contains(buffer_text(&text),
                    "\"facts\":{\"command\":\"last\"},\"events\":[{\"name\":\"cpu-clock\",\"unit\":"
                    "\"nanoseconds\",\"kind\":\"sampled\","
                    "\"samples\":6,\"weight\":32,\"frequency\":1000,\"labels\":[]}],"
                    "\"counters\":[],\"readings\":[],"
                    "\"lost_samples\":0,\"processes\":2,\"threads\":3,\"modules\":2,");
}

TEST(numbers_are_printed_exactly)
{
    assert_string_equal(decimal_text(INT64_MIN, 18).text, "-9.223372036854775808");
    assert_string_equal(decimal_text(1050, 5).text, "0.0105");
    assert_string_equal(decimal_text(2000, 3).text, "2");
    assert_string_equal(count_text(-1234567).text, "-1,234,567");
    assert_string_equal(percent_text(0.0001).text, "<0.1%");
    assert_string_equal(percent_text(0.9999).text, ">99.9%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_profile_lists_its_shares_as_zero),
        cmocka_unit_test(truncated_and_unnamed_are_shares_of_weight),
        cmocka_unit_test(lost_and_throttled_time_is_not_also_unsampled),
        cmocka_unit_test(the_coverage_of_cycles_comes_from_the_clocks),
        cmocka_unit_test(unsampled_time_names_its_cause),
        cmocka_unit_test(among_several_events_only_the_clock_measures_time),
        cmocka_unit_test(no_samples_is_explained),
        cmocka_unit_test(the_summary_counts_tasks_once_and_keeps_the_last_fact),
        cmocka_unit_test(numbers_are_printed_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
