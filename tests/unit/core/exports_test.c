#include "tests/unit/core/exported.h"

static struct builder extracted(const struct builder *b, const char *query)
{
    struct error err;
    SCOPED(buffer_free) struct buffer bytes = exported(b, "hearth", query);
    struct builder result = { profile_load_memory(bytes.data, bytes.size, NULL, &err) };
    assert_non_null(result.profile);
    return result;
}

static bool mentions(const struct profile *profile, const char *text)
{
    vec_each(string, &profile->strings.entries)
        if (strstr(string->bytes, text))
            return true;
    return false;
}

TEST(every_transform_gives_the_stacks_that_it_shows)
{
    static const char *const queries[] = {
        "",
        "comm=worker",
        "time=1,4&cpu=1",
        "no-inline=1",
        "no-kernel=1",
        "no-recursion=1",
        "focus=Peek",
        "focus-callers=parse",
        "subtree=main;walk",
        "drop=sys_read",
        "dso=[kernel]",
        "merge=parse",
        "merge=Peek",
        "fold-dso=app",
        "fold-recursion=walk",
        "focus=Peek&no-inline=1",
        "merge=main&merge=walk&no-kernel=1",
    };
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    add_sample(&b, 1, stack_of(&b, "main@3 parse@5>Peek@9>walk parse@5>Peek@9"), 32);
    add_sample(&b, 1, 0, 64);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        SCOPED(fixture_free) struct builder part = extracted(&b, queries[i]);
        SCOPED(buffer_free) struct buffer expected = exported(&b, "folded", queries[i]);
        SCOPED(buffer_free) struct buffer actual = exported(&part, "folded", "");
        assert_int_equal(actual.size, expected.size);
        for (char *rest = (char *)buffer_text(&expected), *line;
             (line = strtok_r(rest, "\n", &rest));)
            assert_contains(buffer_text(&actual), line);
    }
}

TEST(transformed_stacks_keep_addresses_and_inlining)
{
    FIXTURE(b, 0);
    frame_id frame = frame_named(&b, "Peek@9", frame_named(&b, "parse@5", 0));
    for (uint64_t address = 0x1000; address <= 0x1004; address += 4) {
        location_id location = builder_location(&b, (struct location){ address, 1, 0, frame });
        add_sample(&b, 0, builder_stack(&b, stack_of(&b, "main"), location), (int64_t)address);
    }
    SCOPED(fixture_free) struct builder part = extracted(&b, "focus=parse");
    const struct profile *p = part.profile;
    const struct samples *samples = &p->events.items[0].samples;
    assert_int_equal(samples->rows, 2);
    for (size_t row = 0; row < samples->rows; row++)
        assert_int_equal(p->locations.items[p->stacks.items[samples->stack[row]].location].address,
                         samples->weight[row]);
    assert_folded(&part, "no-inline=1", "parse 8196\n");
}

TEST(nothing_left_out_lingers)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    builder_notice(&b, "module", "Names from [kernel] may be missing.", "");
    builder_fact_number(&b, "jit_file:/tmp/perf-20.map", 1);
    struct source_text source = { builder_string(&b, "app.c"), 0, 1,
                                  builder_string(&b, "secret\n") };
    struct code code = { 0, 1, builder_string(&b, "opcodes, enough to cover them all"),
                         MACHINE_X86_64 };
    assert_true(vec_push(&b.profile->sources, source) && vec_push(&b.profile->code, code));
    static const char *const names[] = { "worker", "start", "walk",    "sys_read", "[kernel]",
                                         "main",   "Peek",  "perf-20", "secret",   "opcodes" };
    SCOPED(fixture_free) struct builder whole = extracted(&b, "");
    SCOPED(fixture_free)
    struct builder part = extracted(&b, "comm=app&focus=parse&merge=Peek&no-source=1&no-code=1");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(mentions(whole.profile, names[i]));
        if (mentions(part.profile, names[i]))
            fail_msg("%s lingers", names[i]);
    }
}

TEST(a_time_range_begins_at_zero_and_claims_no_unsampled_time)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    builder_fact_number(&b, FACT_DURATION_NS, 5 * NS_PER_SECOND);
    builder_fact_number(&b, FACT_START_UNIX_NS, 100 * NS_PER_SECOND);
    builder_fact_number(&b, FACT_CPU_TIME_NS, 31);
    builder_loss(&b, (struct loss){ 0, 7, LOSS_SAMPLES });
    builder_loss(&b, (struct loss){ 4 * NS_PER_SECOND, 2, LOSS_SAMPLES });
    struct thread_state sleep = { 0, 4 * NS_PER_SECOND, 2, THREAD_SLEEPING };
    assert_true(vec_push(&b.profile->thread_states, sleep));
    SCOPED(fixture_free) struct builder part = extracted(&b, "time=3,");
    assert_folded(&part, "time=0,1", "worker;start;walk;Peek 8\n");
    assert_int_equal(profile_fact_number(part.profile, FACT_DURATION_NS, 0), 2 * NS_PER_SECOND);
    assert_int_equal(profile_fact_number(part.profile, FACT_START_UNIX_NS, 0), 103 * NS_PER_SECOND);
    assert_null(profile_fact(part.profile, FACT_CPU_TIME_NS));
    assert_int_equal(part.profile->losses.count, 1);
    assert_int_equal(part.profile->thread_states.items[0].duration, NS_PER_SECOND);
}

TEST(other_events_come_along_where_the_filters_can_judge_them)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    uint32_t faults = builder_event(&b, (struct event){ builder_string(&b, "faults") });
    builder_sample(&b, faults, &(struct sample){ stack_of(&b, "main touch"), 3 });
    b.profile->ending = PROFILE_DAMAGED;
    SCOPED(fixture_free) struct builder all = extracted(&b, "focus=main");
    SCOPED(fixture_free) struct builder timed = extracted(&b, "time=0,9");
    SCOPED(fixture_free) struct builder one = extracted(&b, "event=faults");
    assert_folded(&all, "event=faults", "main;touch 3\n");
    assert_true(mentions(all.profile, "was damaged"));
    assert_false(mentions(timed.profile, "touch"));
    assert_false(mentions(one.profile, "cpu-clock"));
}

static frame_id frame_at(struct builder *b, const char *text, uint32_t declared,
                         uint32_t discriminator, frame_id inlined_into)
{
    frame_id plain = frame_named(b, text, inlined_into);
    struct frame frame = b->profile->frames.items[plain];
    frame.declaration_line = declared;
    frame.discriminator = discriminator;
    return builder_frame(b, frame);
}

TEST(llvm_counts_lines_from_the_declaration_with_base_discriminators)
{
    FIXTURE(b, 0);
    frame_id frames[] = {
        frame_at(&b, "work@12", 10, 0x604, 0), /* base 2, unrolled */
        frame_at(&b, "work@12", 10, 4, 0),
        frame_at(&b, "work@12", 10, 0xd0, 0), /* base 40 */
        frame_at(&b, "work@10", 10, 0, 0),
        frame_at(&b, "step@4", 3, 0, frame_at(&b, "work@15", 10, 2, 0)),
        frame_at(&b, "cold@9", 10, 0, 0),
        frame_at(&b, "stripped", 0, 0, 0),
    };
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        add_sample(&b, 0, call_frame(&b, stack_of(&b, "main"), frames[i]), 1000);
    SCOPED(buffer_free) struct buffer text = exported(&b, "llvm", "");
    assert_string_equal(buffer_text(&text),
                        "work:5:1\n 0: 1\n 2.2: 2\n 2.40: 1\n 5.1: step:1\n  1: 1\n"
                        "cold:1:0\n 65535: 1\n"
                        "# Samples left out, in code without debug info: 1\n");
}

TEST(pprof_keeps_fractions_in_a_smaller_unit)
{
    FIXTURE(b, 0);
    b.profile->events.items[0].decimals = 9;
    add_sample(&b, 0, stack_of(&b, "main"), 1250000000);
    SCOPED(buffer_free) struct buffer bytes = exported(&b, "pprof", "");
    assert_non_null(memmem(bytes.data, bytes.size, "\x0fnanoseconds/100", 16));
    assert_non_null(
        memmem(bytes.data, bytes.size, "\x12\x02\x01\x7d", 4)); /* the values 1 and 125 */
}

TEST(a_trace_without_times_says_so)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main a"), 1500);
    add_sample(&b, 0, stack_of(&b, "main b"), 500);
    SCOPED(buffer_free) struct buffer text = exported(&b, "trace", "");
    assert_contains(buffer_text(&text), "(no times");
    assert_contains(
        buffer_text(&text),
        "\"ts\":0,\"name\":\"main\",\"cat\":\"app\",\"args\":{\"samples\":2,\"weight\":2000}");
    assert_contains(buffer_text(&text), "\"ts\":1.5,\"name\":\"b\"");
    assert_contains(buffer_text(&text), "\"ts\":2,\"name\":\"main\"");
}

TEST(an_svg_is_bounded_and_says_what_it_left_out)
{
    FIXTURE(b, 0);
    char name[1024];
    for (int i = 0; i < 20000; i++) {
        snprintf(name, sizeof name, "f%d%0200d", i, 0);
        add_sample(&b, 0, call(&b, stack_of(&b, "main"), name), i < 100 ? 199 : 1);
    }
    stack_id deep = 0;
    for (int depth = 0; depth < 5000; depth++)
        deep = call(&b, deep, "walk");
    add_sample(&b, 0, deep, 39800);
    SCOPED(buffer_free) struct buffer text = exported(&b, "svg", "");
    assert_in_range(text.size, 50000, 2000000);
    assert_contains(buffer_text(&text),
                    "19,900 branches narrower than 0.002% each, where 25.0% of");
    assert_contains(buffer_text(&text), "deeper than 400 rows, where 50.0% of");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_transform_gives_the_stacks_that_it_shows),
        cmocka_unit_test(transformed_stacks_keep_addresses_and_inlining),
        cmocka_unit_test(nothing_left_out_lingers),
        cmocka_unit_test(a_time_range_begins_at_zero_and_claims_no_unsampled_time),
        cmocka_unit_test(other_events_come_along_where_the_filters_can_judge_them),
        cmocka_unit_test(llvm_counts_lines_from_the_declaration_with_base_discriminators),
        cmocka_unit_test(pprof_keeps_fractions_in_a_smaller_unit),
        cmocka_unit_test(a_trace_without_times_says_so),
        cmocka_unit_test(an_svg_is_bounded_and_says_what_it_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
