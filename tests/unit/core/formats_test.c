#include "tests/unit/core/exported.h"

#include "core/profile/file/writer.h"

static void assert_holds(const struct builder *b, const char *format, const char *query,
                         const char *part)
{
    SCOPED(buffer_free) struct buffer text = exported(b, format, query);
    json_auto_t *parsed = json_loads(buffer_text(&text), JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(parsed);
    assert_contains(buffer_text(&text), part);
}

TEST(folded_has_threads_and_inline_frames)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_folded(&b, "",
                  "app;main;parse 4\napp;main;parse;Peek 1\napp;main;walk;walk;walk;sys_read 2\n"
                  "worker;start;walk;Peek 8\na,b;main 16\n");
    assert_folded(&b, "cpu=0&no-inline&value=samples", "app;main;parse 2\na,b;main 1\n");
    assert_folded(&b, "pid=99", "");
}

TEST(folded_merges_overloads_and_keeps_names_on_their_line)
{
    FIXTURE(b, 0);
    b.profile->events.items[0].decimals = 1;
    add_sample(&b, 0, stack_of(&b, "f#int g"), 10);
    add_sample(&b, 0, stack_of(&b, "f#char g"), 5);
    add_sample(&b, 0, call(&b, 0, "[u8; 4]\n\x1b\xff\xc3\xa9"), 20);
    add_sample(&b, 0, 0, -30);
    assert_folded(&b, "", "f;g 1.5\n[u8: 4]???\xc3\xa9 2\n[unknown] -3\n");
}

TEST(speedscope_is_in_time_order_with_runs_joined)
{
    FIXTURE(b, USUAL_COLUMNS);
    stack_id first = stack_of(&b, "main a"), second = stack_of(&b, "main \"\xff");
    const stack_id stacks[] = { first, first, second, first };
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        add_sample(&b, thread_of(&b, 1, 1, "t"), stacks[i], 1 << i);
    b.profile->events.items[0].samples.time[0] = 9 * NS_PER_SECOND;
    assert_holds(&b, "speedscope", "",
                 "\"unit\":\"nanoseconds\",\"startValue\":0,\"endValue\":15,"
                 "\"samples\":[[0,1],[0,2],[0,1]],\"weights\":[2,4,9]");
    assert_holds(&b, "speedscope", "value=samples", "\"unit\":\"none\"");
}

TEST(firefox_has_true_weights_inline_frames_and_lines)
{
    FIXTURE(b, USUAL_COLUMNS);
    thread_id thread = thread_of(&b, 1, 1, "\xff");
    stack_id stack = stack_of(&b, "main@3 f@5>g@7 sys_read");
    add_sample(&b, thread, stack, 2 * NS_PER_MS);
    add_sample(&b, thread, stack, 2 * NS_PER_MS);
    assert_holds(&b, "firefox", "", "\"interval\":2,");
    assert_holds(&b, "firefox", "",
                 "\"time\":[0,1000],\"weightType\":\"samples\",\"weight\":[1,1]");
    assert_holds(&b, "firefox", "", "\"inlineDepth\":[0,0,1,0],\"category\":[1,1,1,2]");
    assert_holds(&b, "firefox", "", "\"nativeSymbol\":[0,1,1,2]");
    assert_holds(&b, "firefox", "", "\"line\":[3,5,7,null]");
    add_sample(&b, thread, stack, 500000);
    assert_holds(&b, "firefox", "", "\"weightType\":\"tracing-ms\",\"weight\":[2,2,0.5]");
    b.profile->events.items[0].unit = builder_string(&b, UNIT_COUNT);
    assert_holds(&b, "firefox", "", "\"weight\":[2000000,2000000,500000]");
}

TEST(firefox_draws_cpu_use_from_cycles)
{
    FIXTURE(b, USUAL_COLUMNS);
    thread_id thread = thread_of(&b, 1, 1, "app");
    add_sample(&b, thread, stack_of(&b, "main"), 9000000);
    add_sample(&b, thread, stack_of(&b, "main"), 3000000);
    struct event *event = &b.profile->events.items[0];
    name_event(&b, "cycles:u", UNIT_COUNT);
    event->frequency = 1000;
    assert_holds(&b, "firefox", "", "\"threadCPUDelta\":[1500000,500000]");
    builder_fact_number(&b, FACT_CPU_TIME_NS, 4 * NS_PER_MS);
    assert_holds(&b, "firefox", "", "\"threadCPUDelta\":[3000000,1000000]");
    assert_holds(&b, "firefox", "time=0.5,2", "\"threadCPUDelta\":[1000000]");
    name_event(&b, "page-faults", UNIT_COUNT);
    assert_holds(&b, "firefox", "", "\"weight\":[9000000,3000000]}");
}

static void add_gzip_member(struct buffer *packed, const uint8_t *bytes, size_t size)
{
    struct error err;
    SCOPED(sink_free) struct sink out = sink_to_memory(packed);
    sink_compress(&out);
    sink_write(&out, bytes, size);
    assert_true(sink_finish(&out, &err));
}

static struct profile *load(const struct buffer *bytes, uint64_t limit, struct error *err)
{
    SCOPED(close_fd) int fd = file_holding(bytes);
    return profile_load_fd(fd, &(struct load_options){ .inflation_limit = limit }, err);
}

TEST(gzip_may_have_several_members_be_cut_or_be_too_large)
{
    FIXTURE(b, USUAL_COLUMNS);
    unsigned seed = 1;
    for (int i = 0; i < 150000; i++)
        add_sample(&b, 0, 0, rand_r(&seed));
    struct error err;
    SCOPED(buffer_free) struct buffer plain = { 0 };
    SCOPED(buffer_free) struct buffer packed = { 0 };
    assert_true(profile_encode(b.profile, &plain, &err));
    add_gzip_member(&packed, plain.data, 3);
    add_gzip_member(&packed, plain.data + 3, plain.size - 3);

    SCOPED(profile_release) struct profile *whole = load(&packed, plain.size, &err);
    assert_int_equal(whole->ending, PROFILE_WHOLE);
    assert_int_equal(whole->events.items[0].samples.rows, 150000);
    assert_null(load(&packed, plain.size - 1, &err));
    assert_contains(err.text, "unpacks to more than");

    packed.data[packed.size - 6] ^= 1;
    assert_null(load(&packed, plain.size, &err));
    assert_contains(err.text, "gzip data is damaged");
    packed.size -= 1000;
    SCOPED(profile_release) struct profile *cut = load(&packed, plain.size, &err);
    assert_int_equal(cut->ending, PROFILE_UNFINISHED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folded_has_threads_and_inline_frames),
        cmocka_unit_test(folded_merges_overloads_and_keeps_names_on_their_line),
        cmocka_unit_test(speedscope_is_in_time_order_with_runs_joined),
        cmocka_unit_test(firefox_has_true_weights_inline_frames_and_lines),
        cmocka_unit_test(firefox_draws_cpu_use_from_cycles),
        cmocka_unit_test(gzip_may_have_several_members_be_cut_or_be_too_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
