#include "tests/unit/core/compared.h"

#include "core/formats/import/importer.h"
#include "core/profile/display_names.h"
#include "core/query/select/call_path.h"
#include "core/query/select/function_ref.h"
#include "core/query/views/diff/names.h"

TEST(numbers_are_exact_and_recursion_counts_once)
{
    PAIR(base, new);
    fill(&base, "main walk walk=2000, main walk leaf=2000, main rest=4000");
    fill(&new, "main walk walk=6000, main walk leaf=2000, main rest=4000");
    json_auto_t *reply = compare(&base, &new, "");
    json_t *row = json_array_get(json_object_get(reply, "rows"), 0),
           *self = json_object_get(row, "self");
    assert_string_equal(json_string_value(json_object_get(row, "symbol")), "walk");
    assert_near(json_number_value(member(self, "base", "share")), 0.25);
    assert_near(json_number_value(member(self, "new", "weight")), 6e9);
    assert_int_equal(json_integer_value(member(self, "new", "samples")), 6000);
    assert_near(json_number_value(json_object_get(self, "change")), 0.25);
    assert_near(json_number_value(member(row, "total", "change")), 8.0 / 12 - 0.5);
    assert_int_equal(json_integer_value(json_object_get(reply, "changed_count")), 3);
    assert_rows(&base, &new, "by=weight&changed", "walk grew/grew; main same/grew");
}

TEST(a_changed_function_ranks_above_displaced_ones)
{
    PAIR(base, new);
    fill(&base, "big=80000, small=20000");
    fill(&new, "big=80000, small=26000");
    assert_rows(&base, &new, "", "small grew/grew; big shrank/shrank displaced");

    PAIR(slow, fast);
    fill(&slow, "a=50000, b=30000, c=20000");
    fill(&fast, "a=50000, b=10000, c=20000");
    assert_rows(&slow, &fast, "", "b shrank/shrank; a grew/grew displaced; c grew/grew displaced");
}

/* The counts are those of two real runs, where the second did 30% more in `sum`. */
TEST(a_function_that_changed_does_not_widen_its_own_noise)
{
    PAIR(base, new);
    fill(&base, "sort=869, sum=688, cmp=410, conv=264, itoa=205, fmt=155, put=115, chr=86, cpy=75, "
                "init=20");
    fill(&new, "sort=849, sum=909, cmp=462, conv=285, itoa=193, fmt=219, put=108, chr=84, cpy=74, "
               "init=27");
    assert_rows(&base, &new, "changed", "sum grew/grew");
}

TEST(rows_appear_vanish_sort_and_page)
{
    PAIR(base, new);
    fill(&base, "main a=5000, main old=1000, main rare=2");
    fill(&new, "main a=5000, main young=1050");
    assert_rows(&base, &new, "changed=1", "young grew/grew appeared; old shrank/shrank vanished");
    assert_rows(&base, &new, "sort=self&order=asc&limit=1", "old shrank/shrank vanished");
    assert_rows(&base, &new, "sort=symbol&offset=3&limit=1", "rare same/same vanished");
    assert_rows(&base, &new, "search=^ma&regex", "main same/same");
    assert_not_compared(&base, &new, "nonsense=1", "unknown parameter");
    assert_not_compared(&base, &new, "base-time=0,1",
                        "the base: this event's samples have no times");
}

TEST(functions_match_across_builds)
{
    PAIR(base, new);
    fill(&base, "main f#int=1000, main f#long=3000, main g#h01=500, main g#h02=500, main "
                "p.isra.0=900, main p.cold=100, main q=1000");
    fill(&new, "main f#int=3000, main f#long=1000, main g#h77=1000, main p=1000, main q=1000");
    name_module(&base, "before", "aa");
    name_module(&new, "after", "bb");
    assert_rows(&base, &new, "sort=symbol",
                "f#int grew/grew; f#long shrank/shrank; g#h77 same/same; main same/same; p "
                "same/same; q same/same");

    PAIR(apart, plain);
    fill(&apart, "f#int=1000, f#long=3000, z=1000");
    fill(&plain, "f=4000, z=1000");
    assert_rows(&apart, &plain, "sort=symbol", "f same/same; z same/same");
}

TEST(namesakes_are_one_row_against_a_format_without_modules)
{
    PAIR(recorded, folded);
    fill(&recorded, "sys_read=1000, a=1000, read=2000");
    fill(&folded, "read=3000, a=1000");
    name_module(&folded, "[program]", "");
    recorded.profile->functions.items[1].plain_name = builder_string(&recorded, "read");
    assert_true(profile_set_display_names(recorded.profile));
    recorded.profile->modules.items[2].path = builder_string(&recorded, "/app");
    assert_rows(&recorded, &folded, "sort=symbol", "a same/same; read same/same");
}

TEST(operands_may_be_those_of_either_side)
{
    PAIR(base, new);
    fill(&base, "main g#h01 a=1000, main g#h01 b=1000, main old=5000");
    fill(&new, "main g#h02 a=1000, main g#h02 b=1000");
    name_module(&base, "before", "aa");
    name_module(&new, "after", "bb");
    char query[64];
    snprintf(query, sizeof query, "sort=symbol&focus=%s", function_key(base.profile, 2).text);
    assert_rows(&base, &new, query, "a same/same; b same/same; g#h02 same/same");
    assert_rows(&base, &new, "subtree=main;g#h02;b", "b same/same");
    assert_rows(&base, &new, "dso=after&drop=old&changed", "");
    assert_not_compared(&base, &new, "focus=old", "only the base has 'old'");
    assert_not_compared(&base, &new, "focus=nowhere", "neither side has 'nowhere'");

    struct call_path path = { .steps = 2 };
    uint64_t known[8] = { 0 };
    for (function_id id = 1; id <= path.steps; id++)
        path.hash = call_path_extend(new.profile, known, path.hash, id);
    snprintf(query, sizeof query, "sort=symbol&subtree=@%s", call_path_name(path).text);
    assert_rows(&base, &new, query, "a same/same; b same/same; g#h02 same/same");
}

static void assert_name(void (*write)(struct buffer *, const char *), const char *name,
                        const char *wanted)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    write(&text, name);
    assert_string_equal(buffer_text(&text), wanted);
}

TEST(names_are_normalized_across_builds_and_tools)
{
    static const char *const functions[][2] = {
        { "parse.constprop.0.isra.1", "parse" },
        { "ns::f(int, void (*)(int)) const [clone .cold]", "ns::f" },
        { "Sum::operator()", "Sum::operator()" },
        { "Sum::operator()(int)", "Sum::operator()" },
        { "core::fmt::write::h0123456789abcdef.llvm.42", "core::fmt::write" },
        { "memcpy@@GLIBC_2.14", "memcpy" },
        { "memcpy@plt", "memcpy@plt" },
        { "java.util.HashMap.clone", "java.util.HashMap.clone" },
        { "main.(*Server).Serve", "main.(*Server).Serve" },
        { "JS:*parse /app/a.js:12:3", "parse" },
        { "JS::Value::isInt", "JS::Value::isInt" },
        { "(anonymous a.js:40)", "(anonymous a.js" },
        { "(anonymous namespace)::f", "(anonymous namespace)::f" },
        { "Shop$$Lambda$14/0x0000000800c03000.run", "Shop$$Lambda.run" },
        { "", "" },
    };
    static const char *const libraries[][2] = {
        { "libssl.so.3", "libssl" },
        { "libc-2.31.so", "libc" },
        { "libpython3.11.so.1.0", "libpython3" },
        { "app@3f2a91c0", "app" },
        { "app-9f86d081884c7d65", "app" },
        { "libpcre2-posix.so", "libpcre2-posix" },
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        assert_name(name_normalized, functions[i][0], functions[i][1]);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        assert_name(name_of_library, libraries[i][0], libraries[i][1]);
}

TEST(unnamed_code_is_compared_only_within_one_build)
{
    PAIR(base, new);
    fill(&base, "main 0x10=1000, main 0x20=3000, main a=2000, main b=2000");
    fill(&new, "main 0x10=3000, main 0x20=1000, main a=2000, main b=2000");
    PAIR(named, stripped);
    fill(&named, "main a=3000, main b=1000, main sys_read=1000");
    fill(&stripped, "0x1 0x2=3000, 0x1 0x3=1000, 0x1 sys_read=1000");
    name_module(&base, "app", "aa");
    name_module(&new, "app", "aa");
    assert_rows(&base, &new, "changed&sort=symbol", "0x10 grew/grew; 0x20 shrank/shrank");
    name_module(&new, "app", "bb");
    assert_rows(&base, &new, "changed", "");
    assert_rows(&named, &stripped, "changed&sort=symbol",
                "[unnamed code in app] unclear/unclear unnamed; a unclear/unclear unnamed; "
                "b unclear/unclear unnamed; main same/unclear unnamed");
    name_module(&stripped, "renamed", "bb");
    json_auto_t *reply = compare(&named, &stripped, "");
    assert_int_equal(json_integer_value(json_object_get(reply, "changed_count")), 0);
    assert_string_equal(first_note(reply), "unmatched");
}

TEST(addresses_are_detected_in_a_format_that_does_not_flag_them)
{
    PAIR(base, new);
    fill(&base, "a=2000, libz.so.1+0x10=1000, libm.so+0x10=3000");
    fill(&new, "a=2000, libz.so.2+0x30=1000, libm.so+0x50=3000");
    assert_rows(
        &base, &new, "sort=symbol",
        "[unnamed code in libm.so] same/same; [unnamed code in libz.so.2] same/same; a same/same");
}

TEST(inlining_in_one_build_is_no_change)
{
    PAIR(called, inlined);
    PAIR(described, slower);
    fill(&called, "main f=1000, main f helper=3000, main a=3000, main b=3000");
    fill(&inlined, "main f=4000, main a=3000, main b=3000");
    fill(&described, "main f=1000, main f>helper=3000, main a=3000, main b=3000");
    fill(&slower, "main f=9000, main a=3000, main b=3000");
    assert_rows(&called, &described, "changed", "");
    assert_rows(&called, &inlined, "changed&sort=symbol",
                "f unclear/same inlined; helper unclear/unclear inlined");
    assert_rows(&inlined, &called, "changed&sort=symbol",
                "f unclear/same inlined; helper unclear/unclear inlined");
    assert_rows(&called, &slower, "limit=1", "f grew/grew");
}

TEST(truncated_stacks_make_totals_unclear)
{
    PAIR(base, new);
    fill(&base, "main a=5000, main b=5000");
    fill(&new, "main a=5000, main b=2000");
    builder_sample(
        &new, 0,
        &(struct sample){ call(&new, builder_truncated_root(&new, TRUNCATED_COPY_LIMIT), "b"),
                          3000 * NS_PER_MS, .count = 3000 });
    assert_rows(&base, &new, "changed&sort=symbol",
                "[truncated] same/unclear truncated; main same/unclear truncated");
}

TEST(unmarked_truncation_makes_totals_unclear)
{
    PAIR(whole, broken);
    fill(&whole, "start main a=5000, start main b=5000");
    fill(&broken, "a=4000, start main a=1000, b=5000");
    assert_rows(&whole, &broken, "changed&sort=symbol",
                "main same/unclear truncated; start same/unclear truncated");
}

TEST(events_match_across_aliases)
{
    PAIR(base, new);
    fill(&base, "a=3000, b=1000");
    builder_sample(&new, 0, &(struct sample){ stack_of(&new, "a"), 3000000, .count = 300 });
    builder_sample(&new, 0, &(struct sample){ stack_of(&new, "b"), 1000000, .count = 100 });
    name_event(&new, "task-clock:ppp", "microseconds");
    assert_rows(&base, &new, "by=weight&event=cpu-clock&changed", "");
    name_event(&new, "instructions", UNIT_COUNT);
    assert_not_compared(
        &base, &new, "",
        "no event in common: the base has cpu-clock, and the new one has instructions");
    assert_rows(&base, &new, "base-event=cpu-clock&changed", "");
    name_event(&new, "weight", UNIT_COUNT);
    assert_rows(&base, &new, "changed", "");
    assert_not_compared(&base, &new, "by=weight", "do not measure the same thing");
    assert_not_compared(&base, &new, "event=faults", "do not both have the event 'faults'");
    builder_sample(&new, 0, &(struct sample){ stack_of(&new, "b"), -1, .count = 1 });
    assert_not_compared(&base, &new, "", "negative weights");
}

TEST(cycles_compare_with_a_clock_by_share)
{
    FIXTURE(clock, SAMPLE_COUNT | SAMPLE_THREAD);
    FIXTURE(cycles, SAMPLE_COUNT);
    thread_id app = thread_of(&clock, 7, 7, "app"), idle = thread_of(&clock, 0, 0, "swapper");
    const char *const stacks[] = { "a", "b", "b sys_read", "rest" };
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        builder_sample(&clock, 0,
                       &(struct sample){ stack_of(&clock, stacks[i]), 3000 * NS_PER_MS,
                                         .count = 3000, .thread = i == 3 ? idle : app });
    fill(&cycles, "a=9000, b=3000");
    name_event(&cycles, "cycles:u", UNIT_COUNT);
    const char *const queries[] = { "", "event=cycles", "event=cpu-clock" };
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        json_auto_t *reply = compare(&clock, &cycles, queries[i]);
        json_t *self = json_object_get(json_array_get(json_object_get(reply, "rows"), 0), "self");
        assert_near(json_number_value(member(self, "base", "share")), 0.5);
        assert_near(json_number_value(member(self, "new", "share")), 0.75);
        assert_true(json_is_null(json_object_get(reply, "unit")));
        assert_string_equal(first_note(reply), "events");
    }
    json_auto_t *swapped = compare(&cycles, &clock, "");
    assert_string_equal(first_note(swapped), "events");
    assert_not_compared(&clock, &cycles, "by=weight", "compare them by share");
}

TEST(a_kernel_that_one_side_lacks_is_left_out)
{
    PAIR(root, user);
    fill(&root, "a=3000, b=1000, b sys_read=4000");
    fill(&user, "a=3000, b=1000");
    builder_fact_number(&user, FACT_KERNEL_SAMPLED, 0);
    json_auto_t *reply = compare(&root, &user, "changed");
    assert_int_equal(json_integer_value(json_object_get(reply, "row_count")), 0);
    assert_string_equal(first_note(reply), "kernel");
}

TEST(noise_is_never_invented)
{
    PAIR(base, new);
    fill(&base, "a=3000, b=1000");
    fill(&new, "a=3000, b=1001");
    builder_fact_text(&new, FACT_SAMPLE_IS, "line");
    json_auto_t *reply = compare(&base, &new, "");
    assert_true(json_is_null(json_object_get(reply, "largest_noise")));
    assert_true(
        json_is_null(member(json_array_get(json_object_get(reply, "rows"), 0), "self", "noise")));
    assert_string_equal(first_note(reply), "uncounted");
    assert_rows(&base, &new, "by=weight", "b unknown/unknown; a same/same");
}

TEST(few_or_heavy_samples_prove_little)
{
    PAIR(few, many);
    fill(&few, "a=99, rare=1");
    fill(&many, "a=1000000");
    assert_rows(&few, &many, "changed", "");

    PAIR(base, new);
    fill(&base, "a=5000");
    fill(&new, "a=5000");
    builder_sample(&new, 0, &(struct sample){ stack_of(&new, "heavy"), NS_PER_SECOND, .count = 2 });
    assert_rows(&base, &new, "changed", "");
}

TEST(spans_are_clipped_to_the_range_of_each_side)
{
    FIXTURE(b, SAMPLE_TIME | SAMPLE_DURATION);
    name_event(&b, EVENT_OFF_CPU, UNIT_NANOSECONDS);
    builder_sample(
        &b, 0, &(struct sample){ stack_of(&b, "lock"), 3 * NS_PER_SECOND, 0, 3 * NS_PER_SECOND });
    builder_sample(
        &b, 0,
        &(struct sample){ stack_of(&b, "read"), NS_PER_SECOND, 3 * NS_PER_SECOND, NS_PER_SECOND });
    json_auto_t *reply = ask(diff_reply_within, &b, "base-time=0,2&time=2,4&by=weight&sort=symbol");
    json_t *lock = json_object_get(json_array_get(json_object_get(reply, "rows"), 0), "self");
    assert_near(json_number_value(member(lock, "base", "weight")), 2e9);
    assert_near(json_number_value(member(lock, "new", "weight")), 1e9);
    assert_string_equal(json_string_value(json_object_get(lock, "verdict")), "shrank");
    assert_refused(diff_reply_within, &b, "time=2,4", "base-time");
    assert_refused(diff_reply_within, &b, "base-time=5,6", "the base has no samples");
}

struct simulation {
    int functions, samples[SIDES];
    int stay;      /* how many samples in a row go to one function */
    double slower; /* the second function's factor on the new side */
};

/* The nth function's share is proportional to 1/n. Weights vary tenfold. */
static void simulate(struct builder *b, const struct simulation *s, int side, unsigned short *seed)
{
    SCOPED(free_pointer) double *below = calloc((size_t)s->functions, sizeof *below);
    SCOPED(free_pointer) stack_id *stacks = calloc((size_t)s->functions, sizeof *stacks);
    double sum = 0;
    for (int i = 0; i < s->functions; i++) {
        char name[32];
        snprintf(name, sizeof name, "main f%d", i + 1);
        stacks[i] = stack_of(b, name);
        below[i] = sum += (i == 1 && side == NEW ? s->slower : 1) / (i + 1);
    }
    for (int i = 0, at = 0; i < s->samples[side]; i++) {
        double drawn = erand48(seed) * sum;
        for (at = i % s->stay ? at : 0; i % s->stay == 0 && below[at] < drawn;)
            at++;
        builder_sample(
            b, 0,
            &(struct sample){ stacks[at], 100 + (int64_t)(900 * erand48(seed)), i * NS_PER_MS });
    }
}

/* Counts, of 50 pairs, those that report any change, or if a function is slower, those that rank it
 * first. */
static int count_reports(struct simulation s)
{
    unsigned short seed[3] = { 1, 2, 3 };
    int reports = 0;
    for (int pair = 0; pair < 50; pair++) {
        FIXTURE(base, SAMPLE_TIME);
        FIXTURE(new, SAMPLE_TIME);
        simulate(&base, &s, BASE, seed);
        simulate(&new, &s, NEW, seed);
        json_auto_t *reply = compare(&base, &new, "changed&limit=1");
        json_t *first = json_array_get(json_object_get(reply, "rows"), 0);
        reports +=
            first && (s.slower == 1 ||
                      strcmp(json_string_value(json_object_get(first, "symbol")), "f2") == 0);
    }
    return reports;
}

TEST(simulated_runs_of_one_program_report_nothing)
{
    assert_in_range(count_reports((struct simulation){ 2000, { 10000, 10000 }, 1, 1 }), 0, 1);
    assert_in_range(count_reports((struct simulation){ 200, { 100, 20000 }, 1, 1 }), 0, 1);
    assert_in_range(count_reports((struct simulation){ 5, { 20, 30 }, 1, 1 }), 0, 1);
    /* In a burst, 20 samples carry the information of one. Only the variation over time shows
     * that. */
    assert_in_range(count_reports((struct simulation){ 5, { 10000, 10000 }, 20, 1 }), 0, 2);
}

TEST(a_simulated_slowdown_comes_first)
{
    assert_in_range(count_reports((struct simulation){ 5, { 20000, 20000 }, 1, 1.3 }), 48, 50);
    assert_in_range(count_reports((struct simulation){ 200, { 40000, 40000 }, 1, 1.3 }), 45, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact_and_recursion_counts_once),
        cmocka_unit_test(a_changed_function_ranks_above_displaced_ones),
        cmocka_unit_test(a_function_that_changed_does_not_widen_its_own_noise),
        cmocka_unit_test(rows_appear_vanish_sort_and_page),
        cmocka_unit_test(functions_match_across_builds),
        cmocka_unit_test(namesakes_are_one_row_against_a_format_without_modules),
        cmocka_unit_test(operands_may_be_those_of_either_side),
        cmocka_unit_test(names_are_normalized_across_builds_and_tools),
        cmocka_unit_test(unnamed_code_is_compared_only_within_one_build),
        cmocka_unit_test(addresses_are_detected_in_a_format_that_does_not_flag_them),
        cmocka_unit_test(inlining_in_one_build_is_no_change),
        cmocka_unit_test(truncated_stacks_make_totals_unclear),
        cmocka_unit_test(unmarked_truncation_makes_totals_unclear),
        cmocka_unit_test(events_match_across_aliases),
        cmocka_unit_test(cycles_compare_with_a_clock_by_share),
        cmocka_unit_test(a_kernel_that_one_side_lacks_is_left_out),
        cmocka_unit_test(noise_is_never_invented),
        cmocka_unit_test(few_or_heavy_samples_prove_little),
        cmocka_unit_test(spans_are_clipped_to_the_range_of_each_side),
        cmocka_unit_test(simulated_runs_of_one_program_report_nothing),
        cmocka_unit_test(a_simulated_slowdown_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
