#include "tests/unit/core/compared.h"

#include "core/profile/merge/merge.h"
#include "core/profile/runs.h"
#include "core/query/extract/extract.h"
#include "core/query/views/diff/gate.h"
#include "core/query/views/diff/statistics.h"

#include <signal.h>

static void add_run(struct builder *b, struct run run)
{
    run.number = 1;
    builder_row(b, TABLE_RUNS, &run);
}

#define COMMANDS(base, base_stacks, new, new_stacks) \
    PAIR(base, new);                                 \
    fill(&(base), base_stacks);                      \
    fill(&(new), new_stacks);                        \
    add_run(&(base), (struct run){ 0 });             \
    add_run(&(new), (struct run){ 0 })

static struct gate judge(const struct profile *base, const struct profile *new, const char *query,
                         double percent)
{
    SCOPED(free_pointer) char *copy = strdup(query);
    SCOPED(params_free) struct params params = params_of(copy);
    SCOPED(diff_table_free) struct diff_table table = { 0 };
    struct error err;
    if (!diff_table_parse(&table, &params, &err) || !diff_table_build(&table, base, new, &err))
        fail_msg("%s", err.text);
    return gate_judge(&table.changes, percent / 100);
}

#define assert_gate(base, new, query, percent, wanted) \
    assert_int_equal(judge((base).profile, (new).profile, query, percent).outcome, wanted)

static void assert_no_verdict(const struct builder *base, const struct builder *new,
                              const char *reason)
{
    struct gate gate = judge(base->profile, new->profile, "", 2);
    assert_int_equal(gate.outcome, GATE_CANNOT_JUDGE);
    assert_contains(gate.reason, reason);
}

static const char *text_of(const json_t *reply, const char *key)
{
    return json_string_value(json_object_get(reply, key));
}

static const char *first_symbol(const json_t *reply)
{
    const char *name = text_of(json_array_get(json_object_get(reply, "rows"), 0), "symbol");
    return name ? name : "";
}

#define USUAL "main parse helper=3000, main render helper=3000, main other=3000"

TEST(limits_follow_the_t_distribution)
{
    static const double table[][3] = { { 8, 0.05, 2.306 },        { 8, 0.001, 5.041 },
                                       { 15, 0.001, 4.073 },      { 30, 0.001, 3.646 },
                                       { INFINITY, 0.05, 1.960 }, { INFINITY, 1e-6, 4.892 } };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        double limit = deviation_limit((struct variance){ 4, table[i][0] }, table[i][1]);
        assert_true(fabs(limit / (2 * table[i][2]) - 1) < 0.01);
    }
    struct variance sum = variance_add((struct variance){ 1, 4 }, (struct variance){ 3, 9 });
    assert_near(sum.freedom, 16 / (1.0 / 4 + 9.0 / 9));
}

TEST(doing_everything_twice_fails)
{
    COMMANDS(base, USUAL, new, "main parse helper=6000, main render helper=6000, main other=6000");
    json_auto_t *reply = compare(&base, &new, "");
    assert_string_equal(text_of(reply, "by"), "weight");
    assert_string_equal(text_of(reply, "verdict"), "grew");
    assert_gate(base, new, "", 50, GATE_FAILED);
    assert_gate(base, new, "", 100, GATE_PASSED);
    assert_gate(base, new, "by=share", 2, GATE_PASSED);
}

TEST(a_caller_that_does_more_is_named_before_its_own_callers)
{
    COMMANDS(base, USUAL, new, "main parse helper=27000, main render helper=3000, main other=3000");
    assert_rows(&base, &new, "changed", "helper grew/grew; parse same/grew; main same/grew");
    assert_gate(base, new, "", 100, GATE_FAILED);
    json_auto_t *reply = compare(&base, &new, "");
    for (size_t i = 1; i <= 2; i++) {
        json_t *row = json_array_get(json_object_get(reply, "rows"), i);
        assert_int_equal(json_is_true(json_object_get(row, "inherited")), i == 2);
    }
}

TEST(a_change_spread_over_many_callees_is_named_where_it_began)
{
    COMMANDS(base,
             "main tag compile a=700, main tag compile b=700, main tag compile c=700, "
             "main tag compile d=700, main tag=1, main rest=9000",
             new, "main tag=1, main rest=9000");
    assert_rows(&base, &new, "changed&limit=3",
                "compile same/shrank vanished; tag same/shrank; a shrank/shrank vanished");
}

TEST(work_that_moves_to_another_caller_fails_by_its_total)
{
    COMMANDS(base, USUAL, new, "main parse helper=5500, main render helper=500, main other=3000");
    assert_rows(&base, &new, "changed&sort=symbol", "parse same/grew; render same/shrank");
    assert_gate(base, new, "", 10, GATE_FAILED);
}

TEST(unnamed_code_of_another_build_is_judged)
{
    COMMANDS(base, "0x1 0x2=3000, 0x1 0x3=3000, 0x1 sys_read=30000", new,
             "0x5 0x6=15000, 0x5 0x7=3000, 0x5 sys_read=18000");
    name_module(&base, "app", "aa");
    name_module(&new, "app", "bb");
    json_auto_t *reply = compare(&base, &new, "search=unnamed");
    assert_string_equal(text_of(reply, "verdict"), "same");
    assert_rows(&base, &new, "search=unnamed", "[unnamed code in app] grew/same");
    assert_gate(base, new, "", 10, GATE_FAILED);
}

TEST(stripping_a_build_is_no_regression)
{
    COMMANDS(named, "main a=3000, main b=3000", stripped, "0x1 0x2=3000, 0x1 0x3=3000");
    name_module(&named, "app", "aa");
    name_module(&stripped, "app", "bb");
    assert_gate(named, stripped, "", 2, GATE_PASSED);
    assert_gate(stripped, named, "", 2, GATE_PASSED);
    assert_contains(judge(named.profile, stripped.profile, "by=share", 2).reason, "without names");
}

TEST(a_speed_up_passes_and_names_what_changed)
{
    COMMANDS(base, USUAL, new, "main parse helper=3000, main render helper=3000, main other=1000");
    assert_rows(&base, &new, "changed", "other shrank/shrank");
    assert_gate(base, new, "", 0, GATE_PASSED);
    assert_gate(base, new, "by=share", 0, GATE_PASSED);

    COMMANDS(slow, USUAL, fast, "main parse helper=1000, main render helper=1000, main other=3000");
    json_auto_t *reply = compare(&slow, &fast, "by=share");
    assert_string_equal(first_symbol(reply), "helper");
    assert_gate(slow, fast, "", 0, GATE_PASSED);
    assert_gate(slow, fast, "by=share", 0, GATE_PASSED);
}

TEST(new_code_counts_only_beyond_what_it_replaces)
{
    COMMANDS(base, "main sort=5000, main copy=500, main rest=5000", cheaper,
             "main merge=1000, main merge copy=1500, main copy=500, main rest=5000");
    name_module(&base, "app", "aa");
    name_module(&cheaper, "app", "bb");
    assert_gate(base, cheaper, "", 0, GATE_PASSED);

    COMMANDS(before, "main a=50000, main b=50000", added,
             "main a=50000, main b=50000, main c=9000");
    assert_gate(before, added, "", 5, GATE_FAILED);
}

TEST(doing_a_callees_work_more_cheaply_passes)
{
    COMMANDS(base, "main parse=500, main parse regexec=5000, main other=3000", new,
             "main parse=1500, main other=3000");
    assert_gate(base, new, "", 0, GATE_PASSED);
}

TEST(renaming_a_caller_neither_fails_nor_hides_a_regression)
{
    COMMANDS(base, "main run=9000, main run a=30000, main run b=30000", renamed,
             "main go=9000, main go a=30000, main go b=30000");
    COMMANDS(before, "main run=9000, main run a=30000, main run b=30000", slower,
             "main go=9000, main go a=37000, main go b=30000");
    assert_gate(base, renamed, "", 0, GATE_PASSED);
    assert_gate(before, slower, "", 2, GATE_FAILED);
}

TEST(a_crash_shows_through_a_time_range_and_a_merge)
{
    FIXTURE(base, SAMPLE_TIME);
    FIXTURE(new, SAMPLE_TIME);
    for (int i = 0; i < 400; i++) {
        add_sample(&base, 0, stack_of(&base, "a"), NS_PER_MS);
        add_sample(&new, 0, stack_of(&new, "a"), NS_PER_MS);
    }
    SCOPED(profile_release) struct profile *merged = NULL;
    builder_fact_number(&new, FACT_DURATION_NS, 400 * NS_PER_SECOND);
    add_run(&new, (struct run){ .status = 128 + SIGABRT });
    assert_gate(base, new, "time=1,", 2, GATE_CANNOT_JUDGE);
    assert_gate(base, new, "time=1,200", 2, GATE_PASSED);
    struct error err;
    merged = profiles_merge((struct merge_input[]){ { base.profile, "" }, { new.profile, "" } }, 2,
                            &err);
    assert_contains(judge(base.profile, merged, "", 2).reason, "crashed with signal 6");
}

TEST(a_large_part_that_grew_fails_by_share)
{
    PAIR(base, new);
    fill(&base, "main x a=1000, main x b=1000, main x c=1000, main y=3000");
    fill(&new, "main x a=9000, main x b=9000, main x c=9000, main y=3000");
    assert_gate(base, new, "", 10, GATE_FAILED);
}

TEST(a_change_of_a_tenth_shows_with_enough_samples)
{
    PAIR(base, new);
    fill(&base, "a=50000, b=50000, c=50000, d=50000");
    fill(&new, "a=50000, b=55000, c=50000, d=50000");
    assert_rows(&base, &new, "changed", "b grew/grew");
    assert_rows(&base, &new, "changed&by=weight", "b grew/grew");
}

TEST(sides_that_did_not_do_the_same_work_get_no_verdict)
{
    COMMANDS(base, USUAL, new, "main parse helper=1000");
    struct run *run = new.profile->runs.items;
    run->status = 128 + SIGSEGV;
    assert_no_verdict(&base, &new, "The new side crashed with signal 11");
    assert_no_verdict(&new, &new, "The base crashed");
    run->status = 2;
    assert_no_verdict(&base, &new, "exited with status 0 and the new side with 2");
    assert_gate(new, new, "", 2, GATE_PASSED);
    *run = (struct run){ .flags = RUN_WAS_STOPPED };
    assert_no_verdict(&base, &new, "was stopped before its end");
    json_auto_t *windows = compare(&new, &new, "");
    assert_contains(text_of(windows, "basis"), "windows of a running program");
    assert_gate(new, new, "", 2, GATE_PASSED);
    new.profile->ending = PROFILE_UNFINISHED;
    assert_no_verdict(&new, &new, "unfinished");
}

TEST(sides_without_enough_known_samples_get_no_verdict)
{
    COMMANDS(base, USUAL, few, "main other=99");
    assert_no_verdict(&base, &few, "The new side has only 99 samples");

    PAIR(folded, slower);
    name_event(&folded, "weight", UNIT_COUNT);
    name_event(&slower, "weight", UNIT_COUNT);
    for (int i = 0; i < 3; i++) {
        const char *name = (const char *[]){ "a", "b", "c" }[i];
        builder_sample(&folded, 0, &(struct sample){ stack_of(&folded, name), 1000, .count = 1 });
        builder_sample(&slower, 0,
                       &(struct sample){ stack_of(&slower, name), i ? 1000 : 3000, .count = 1 });
    }
    builder_fact_text(&folded, FACT_SAMPLE_IS, "line");
    builder_fact_text(&slower, FACT_SAMPLE_IS, "line");
    assert_no_verdict(&folded, &folded, "--counts");
    assert_gate(folded, folded, "counts", 2, GATE_PASSED);
    assert_gate(folded, slower, "counts", 2, GATE_FAILED);
}

TEST(time_in_the_kernel_that_was_not_sampled_counts)
{
    COMMANDS(base, USUAL, new, USUAL);
    base.profile->runs.items[0].cpu_ns = 10 * NS_PER_SECOND;
    new.profile->runs.items[0].cpu_ns = 20 * NS_PER_SECOND;
    assert_gate(base, new, "", 50, GATE_FAILED);
    assert_gate(base, new, "symbols=other", 2, GATE_PASSED);
}

TEST(a_file_without_the_table_of_runs_is_judged_by_its_facts)
{
    PAIR(base, new);
    fill(&base, "a=1000");
    fill(&new, "a=2000");
    builder_fact_number(&base, FACT_EXIT_STATUS, 0);
    builder_fact_number(&new, FACT_EXIT_STATUS, 0);
    assert_gate(base, new, "", 50, GATE_FAILED);
}

struct machine {
    unsigned short seed[3];
    double speed_spread, own_spread; /* between runs */
};

static double normal(struct machine *m)
{
    return sqrt(-2 * log(1 - erand48(m->seed))) * cos(2 * M_PI * erand48(m->seed));
}

/* Four functions of 1,000 samples a run, of which `b` is multiplied by the factor. */
static struct profile *simulate_runs(struct machine *m, size_t count, double factor)
{
    struct merge_input inputs[40] = { 0 };
    for (size_t i = 0; i < count; i++) {
        SCOPED(builder_free) struct builder b = fixture_new(SAMPLE_COUNT);
        double speed = exp(m->speed_spread * normal(m));
        int64_t total = 0;
        for (char name[] = "main a"; name[5] <= 'd'; name[5]++) {
            double mean =
                1000 * speed * exp(m->own_spread * normal(m)) * (name[5] == 'b' ? factor : 1);
            uint32_t samples = (uint32_t)(mean + sqrt(mean) * normal(m));
            builder_sample(
                &b, 0,
                &(struct sample){ stack_of(&b, name), samples * NS_PER_MS, .count = samples });
            total += samples * NS_PER_MS;
        }
        add_run(&b, (struct run){ .wall_ns = total, .cpu_ns = total, .peak_rss = 1 << 20 });
        inputs[i] = (struct merge_input){ b.profile, "run" };
    }
    struct error err;
    struct profile *merged = profiles_merge(inputs, count, &err);
    assert_non_null(merged);
    for (size_t i = 0; i < count; i++)
        profile_free((struct profile *)inputs[i].profile);
    return merged;
}

struct tally {
    int alarms, named_first, failures;
};

static struct tally count_in_hundred(struct machine m, size_t runs, double factor)
{
    struct tally tally = { 0 };
    for (int i = 0; i < 100; i++) {
        FIXTURE(base, 0);
        FIXTURE(new, 0);
        profile_free(base.profile);
        profile_free(new.profile);
        base.profile = simulate_runs(&m, runs, 1);
        new.profile = simulate_runs(&m, runs, factor);
        json_auto_t *reply = compare(&base, &new, "changed");
        tally.alarms += first_symbol(reply)[0] || strcmp(text_of(reply, "verdict"), "same") != 0;
        tally.named_first += strcmp(first_symbol(reply), "b") == 0;
        tally.failures += judge(base.profile, new.profile, "", 0).outcome == GATE_FAILED;
    }
    return tally;
}

TEST(measured_noise_raises_few_false_alarms)
{
    int alarms = count_in_hundred((struct machine){ { 1 }, 0, 0 }, 10, 1).alarms +
                 count_in_hundred((struct machine){ { 2 }, 0.1, 0.02 }, 40, 1).alarms +
                 count_in_hundred((struct machine){ { 3 }, 0.1, 0.25 }, 10, 1).alarms +
                 count_in_hundred((struct machine){ { 4 }, 0.03, 0.01 }, 2, 1).alarms;
    assert_in_range(alarms, 0, 4);
}

TEST(measured_noise_finds_a_tenth_of_a_quarter)
{
    assert_in_range(count_in_hundred((struct machine){ { 5 }, 0.1, 0.02 }, 30, 1.1).named_first, 90,
                    100);
    assert_in_range(count_in_hundred((struct machine){ { 6 }, 0.05, 0.02 }, 3, 2).named_first, 99,
                    100);
    assert_in_range(count_in_hundred((struct machine){ { 7 }, 0.1, 0.02 }, 20, 0.8).failures, 0, 1);
}

TEST(costs_are_those_of_one_run)
{
    struct machine m = { { 8 } };
    SCOPED(profile_release) struct profile *three = simulate_runs(&m, 3, 1);
    SCOPED(profile_release) struct profile *twelve = simulate_runs(&m, 12, 1);
    struct builder base = { three }, new = { twelve };
    json_auto_t *reply = compare(&base, &new, "");
    assert_int_equal(json_integer_value(member(reply, "new", "runs")), 12);
    assert_true(json_is_true(json_object_get(reply, "noise_measured")));
    assert_string_equal(text_of(reply, "verdict"), "same");

    json_auto_t *second = compare(&base, &new, "label=run=2");
    assert_near(json_number_value(member(second, "new", "weight")),
                (double)profile_run(twelve, 1).cpu_ns);

    struct label_filter filter = { RUN_LABEL, "2" };
    struct selection selection = { .labels = { &filter, 1 } };
    struct error err;
    SCOPED(profile_release)
    struct profile *part = profile_extract(twelve, &selection, (struct extract_options){ 0 }, &err);
    assert_int_equal(profile_run_count(part), 1);
    assert_int_equal(profile_run(part, 0).number, 2);
}

TEST(pairs_cancel_a_drift_of_the_machine)
{
    SCOPED(profile_release)
    struct profile *base = simulate_runs(&(struct machine){ { 9 }, 0.3 }, 20, 1);
    SCOPED(profile_release)
    struct profile *new = simulate_runs(&(struct machine){ { 9 }, 0.3 }, 20, 1.2);
    SCOPED(builder_free) struct builder before = { base };
    SCOPED(builder_free) struct builder after = { new };
    json_auto_t *apart = compare(&before, &after, "");
    assert_string_equal(text_of(apart, "verdict"), "same");
    builder_fact_number(&before, FACT_PAIRED_RUNS, 7);
    builder_fact_number(&after, FACT_PAIRED_RUNS, 7);
    json_auto_t *paired = compare(&before, &after, "");
    assert_string_equal(text_of(paired, "verdict"), "grew");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_follow_the_t_distribution),
        cmocka_unit_test(doing_everything_twice_fails),
        cmocka_unit_test(a_caller_that_does_more_is_named_before_its_own_callers),
        cmocka_unit_test(a_change_spread_over_many_callees_is_named_where_it_began),
        cmocka_unit_test(work_that_moves_to_another_caller_fails_by_its_total),
        cmocka_unit_test(unnamed_code_of_another_build_is_judged),
        cmocka_unit_test(stripping_a_build_is_no_regression),
        cmocka_unit_test(a_speed_up_passes_and_names_what_changed),
        cmocka_unit_test(new_code_counts_only_beyond_what_it_replaces),
        cmocka_unit_test(doing_a_callees_work_more_cheaply_passes),
        cmocka_unit_test(renaming_a_caller_neither_fails_nor_hides_a_regression),
        cmocka_unit_test(a_crash_shows_through_a_time_range_and_a_merge),
        cmocka_unit_test(a_large_part_that_grew_fails_by_share),
        cmocka_unit_test(a_change_of_a_tenth_shows_with_enough_samples),
        cmocka_unit_test(sides_that_did_not_do_the_same_work_get_no_verdict),
        cmocka_unit_test(sides_without_enough_known_samples_get_no_verdict),
        cmocka_unit_test(time_in_the_kernel_that_was_not_sampled_counts),
        cmocka_unit_test(a_file_without_the_table_of_runs_is_judged_by_its_facts),
        cmocka_unit_test(measured_noise_raises_few_false_alarms),
        cmocka_unit_test(measured_noise_finds_a_tenth_of_a_quarter),
        cmocka_unit_test(costs_are_those_of_one_run),
        cmocka_unit_test(pairs_cancel_a_drift_of_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
