#include "tests/unit/core/fixture.h"

#include "core/profile/kernel_pointers.h"
#include "core/profile/redact.h"

static bool holds(const struct profile *profile, const char *text)
{
    vec_each(string, &profile->strings.entries)
        if (memmem(string->bytes, string->size, text, strlen(text)))
            return true;
    return false;
}

TEST(no_string_outlives_what_used_it)
{
    static const struct {
        const char *text;
        uint32_t omission;
    } planted[] = {
        { "source text", OMIT_SOURCE },
        { "machine code", OMIT_CODE },
        { "only_called", OMIT_CODE },
        { "old command", OMIT_COMMANDS | OMIT_ARGUMENTS },
        { "new command", OMIT_COMMANDS | OMIT_ARGUMENTS },
        { "later fact", OMIT_COMMANDS },
        { "/tmp/perf-1", OMIT_COMMANDS },
        { "filename=x", OMIT_COMMANDS | OMIT_FIELDS },
        { "a.hearth", OMIT_COMMANDS },
        { "ffff8880", OMIT_COMMANDS | OMIT_FIELDS | OMIT_KERNEL_POINTERS },
        { "the_host", 0 },
        { "sampled", 0 },
    };
    FIXTURE(b, USUAL_COLUMNS | SAMPLE_FIELDS);
    struct location sampled = { 1, .frame = frame_named(&b, "sampled", 0) };
    struct sample sample = { builder_stack(&b, 0, builder_location(&b, sampled)), 7 };
    sample.fields = builder_string(&b, "filename=x ptr=ffff888000001000");
    builder_sample(&b, 0, &sample);
    builder_location(&b, (struct location){ 2, .frame = frame_named(&b, "only_called", 0) });
    struct code code = { .bytes = builder_string(&b, "machine code") };
    struct source_text source = { .text = builder_string(&b, "source text") };
    assert_true(vec_push(&b.profile->code, code) && vec_push(&b.profile->sources, source));
    builder_fact_text(&b, FACT_COMMAND, "old command");
    builder_fact_text(&b, FACT_COMMAND, "new command");
    builder_fact_text(&b, "added_by_a_later_version", "later fact");
    builder_fact_number(&b, "jit_file:/tmp/perf-1.map", 3);
    builder_fact_text(&b, FACT_HOST, "the_host");
    builder_notice(&b, "merge", "The files follow each other: a.hearth", "");
    builder_string(&b, "used by nothing");

    for (uint32_t omissions = 0; omissions <= OMIT_EVERYTHING; omissions++) {
        struct error err;
        SCOPED(profile_release) struct profile *copy = profile_redact(b.profile, omissions, &err);
        for (size_t i = 0; i < COUNT_OF(planted); i++)
            if (holds(copy, planted[i].text) != !(omissions & planted[i].omission))
                fail_msg("\"%s\" with omissions %u", planted[i].text, omissions);
        assert_false(holds(copy, "used by nothing"));
        assert_int_equal(copy->events.items[0].samples.weight[0], 7);
        assert_int_equal(copy->notices.count, 1);
    }
}

TEST(no_location_or_code_keeps_a_kernel_address)
{
    FIXTURE(b, USUAL_COLUMNS);
    const uint64_t addresses[] = { 0xffffffff81000010, 0xffffffff81000020, 0x401000 };
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        builder_location(&b, (struct location){ addresses[i], .frame = frame_named(&b, "f", 0) });
        assert_true(vec_push(&b.profile->code, (struct code){ addresses[i] }));
    }
    struct error err;
    SCOPED(profile_release)
    struct profile *copy = profile_redact(b.profile, OMIT_KERNEL_POINTERS, &err);
    const struct location *last = &vec_last(&copy->locations);
    assert_int_equal(last[-2].address, 1);
    assert_int_equal(last[-1].address, 2);
    assert_int_equal(last[0].address, 0x401000);
    assert_int_equal(copy->code.count, 1);
}

TEST(kernel_pointers_get_numbers_in_any_notation)
{
    static const char *const cases[][2] = {
        { "ptr=0xffff888012345678 at=ffffffff81000000", "ptr=[pointer#1] at=[pointer#2]" },
        { "(FFFFFFFF81000000 <- 18446612682375452280)", "([pointer#2] <- [pointer#1])" },
        { "ret=-131391334099336,x-ffffffff81000000", "ret=[pointer#1],x-[pointer#2]" },
        { "dfd: 0xffffffffffffff9c ret=-2 buf=0x7ffc12345678 - comm=a-1 é", NULL },
        { "", NULL },
    };
    SCOPED(pointer_mask_free) struct pointer_mask mask = { 0 };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(mask_kernel_pointers(&mask, cases[i][0]),
                            cases[i][1] ? cases[i][1] : cases[i][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_string_outlives_what_used_it),
        cmocka_unit_test(no_location_or_code_keeps_a_kernel_address),
        cmocka_unit_test(kernel_pointers_get_numbers_in_any_notation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
