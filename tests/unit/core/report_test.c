#include "tests/unit/core/fixture.h"

#include "core/profile/heap.h"
#include "core/query/views/report/report.h"

/* Each row as its keys, then "SELF/TOTAL". */
static void assert_rows(const struct builder *b, const char *query, const char *expected)
{
    static const char *const keys[] = { "comm", "pid", "tid", "cpu", "dso", "symbol", "srcline" };
    json_auto_t *reply = ask(report_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    size_t index;
    json_t *row;
    json_array_foreach(json_object_get(reply, "rows"), index, row)
    {
        buffer_add_text(&text, index ? "; " : "");
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            const json_t *value = json_object_get(row, keys[i]);
            if (json_is_string(value))
                buffer_printf(&text, "%s ", json_string_value(value));
            else if (value)
                buffer_printf(&text, "%lld ", json_integer_value(value));
        }
        buffer_printf(&text, "%lld/%lld", json_integer_value(json_object_get(row, "self_weight")),
                      json_integer_value(json_object_get(row, "total_weight")));
    }
    assert_string_equal(buffer_text(&text), expected);
}

TEST(any_keys_group_and_recursion_counts_once)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_rows(&b, "group=symbol",
                "main 16/23; Peek 9/9; parse 4/5; sys_read 2/2; walk 0/10; start 0/8");
    assert_rows(&b, "group=symbol&no-inline=1&limit=3", "main 16/23; Peek 8/8; parse 5/5");
    assert_rows(&b, "group=dso", "app 29/31; [kernel] 2/2");
    assert_rows(&b, "group=pid,tid", "20 20 16/16; 10 11 8/8; 10 10 7/7");
    assert_rows(&b, "group=cpu,dso", "0 app 21/21; 1 app 8/10; 1 [kernel] 2/2");
    assert_rows(&b, "group=srcline&cpu=0", "app.c:1 16/21; app.c:6 4/4; app.c:9 1/1; app.c:5 0/1");
    assert_rows(&b, "search=walk", "worker app walk 0/8; app app walk 0/2");
}

TEST(filters_select)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_rows(&b, "group=comm&pid=10", "worker 8/8; app 7/7");
    assert_rows(&b, "group=comm&tid=5,11-20", "a,b 16/16; worker 8/8");
    assert_rows(&b, "group=comm&comm=a,b&comm=x,worker", "a,b 16/16; worker 8/8");
    assert_rows(&b, "group=comm&comm=work", "");
    assert_rows(&b, "group=comm&time=1,3", "app 6/6");
    assert_rows(&b, "group=comm&time=,1&event=cpu-clock", "app 1/1");
}

TEST(sorts_and_pages_keep_shares_of_the_selection)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_rows(&b, "group=symbol&sort=total&offset=1&limit=2", "walk 0/10; Peek 9/9");
    assert_rows(&b, "group=symbol&sort=samples&limit=1", "Peek 9/9");
    assert_rows(&b, "group=symbol&sort=symbol&limit=2", "Peek 9/9; main 16/23");
    assert_rows(&b, "group=tid&sort=tid&order=desc&offset=2", "10 7/7");
    assert_rows(&b, "offset=4294967295&limit=4294967295", "");
    json_auto_t *reply = ask(report_reply, &b, "cpu=1&search=sys_&group=symbol");
    json_auto_t *expected =
        json_loads("[{\"symbol\":\"sys_read\",\"linkage_name\":\"sys_read\",\"kind\":\"kernel\","
                   "\"module\":\"[kernel]\","
                   "\"self_weight\":2,\"total_weight\":2,\"self_samples\":1,\"total_samples\":1,"
                   "\"self_share\":0.2,\"total_share\":0.2}]",
                   0, NULL);
    assert_int_equal(json_object_del(json_array_get(json_object_get(reply, "rows"), 0), "key"), 0);
    assert_true(json_equal(json_object_get(reply, "rows"), expected));
    assert_int_equal(json_integer_value(json_object_get(reply, "row_count")), 1);
    assert_refused(report_reply, &b, "group=comm,sym", "not 'sym'");
    assert_refused(report_reply, &b, "sort=pid", "add it to group");
}

TEST(overloads_stay_apart_and_weights_may_be_negative)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "f#int f#char"), 5);
    add_sample(&b, 0, stack_of(&b, "f#int"), -2);
    assert_rows(&b, "group=symbol", "f 5/5; f -2/3");
}

TEST(csv_has_every_row_and_names_stay_text)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_sample(&b, thread_of(&b, 1, 7, " =1+1"), stack_of(&b, "-f<\"a\",\xff\n#x"), 3);
    add_sample(&b, thread_of(&b, 1, 8, "plain"), stack_of(&b, "g"), 1);
    char query[] = "group=comm,tid,symbol";
    SCOPED(params_free) struct params params = params_of(query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink out = sink_to_memory(&text);
    struct error err;
    assert_true(report_reply_csv(b.profile, &params, &out, &err) && sink_finish(&out, &err));
    assert_string_equal(
        buffer_text(&text),
        "comm,tid,symbol,self_weight,total_weight,self_samples,total_samples,self_share,"
        "total_share,linkage_name\r\n"
        "\"' =1+1\",7,\"'-f<\"\"a\"\",??\",3,3,1,1,0.75,0.75,\"'-f<\"\"a\"\",??#x\"\r\n"
        "\"plain\",8,\"g\",1,1,1,1,0.25,0.25,\"g\"\r\n");
}

TEST(totals_equal_a_plain_count_on_random_stacks)
{
    enum { THREADS = 3, FUNCTIONS = 5 };
    FIXTURE(b, USUAL_COLUMNS);
    int self[THREADS][FUNCTIONS] = { 0 }, total[THREADS][FUNCTIONS] = { 0 };
    unsigned seed = 7;
    for (int weight = 1; weight < 500; weight++) {
        int thread = rand_r(&seed) % THREADS, function = 0;
        bool seen[FUNCTIONS] = { 0 };
        stack_id stack = 0;
        for (int depth = 1 + rand_r(&seed) % 7; depth > 0; depth--) {
            function = rand_r(&seed) % FUNCTIONS;
            stack = call(&b, stack, (char[]){ (char)('a' + function), 0 });
            total[thread][function] += seen[function] ? 0 : weight;
            seen[function] = true;
        }
        self[thread][function] += weight;
        add_sample(&b, thread_of(&b, 1, (uint32_t)thread, "t"), stack, weight);
    }
    for (int thread = 0; thread < THREADS; thread++) {
        for (int function = 0; function < FUNCTIONS; function++) {
            char query[64], expected[64];
            snprintf(query, sizeof query, "group=tid,symbol&search=%c&sort=tid&offset=%d&limit=1",
                     'a' + function, thread);
            snprintf(expected, sizeof expected, "%d %c %d/%d", thread, 'a' + function,
                     self[thread][function], total[thread][function]);
            assert_rows(&b, query, expected);
        }
    }
}

TEST(a_recursion_sampled_at_30000_depths)
{
    FIXTURE(b, 0);
    stack_id stack = 0;
    for (int depth = 0; depth < 30000; depth++)
        add_sample(&b, 0, stack = call(&b, stack, depth % 2 ? "odd" : "even"), 1);
    assert_rows(&b, "group=symbol", "even 15000/30000; odd 15000/29999");
}

TEST(a_time_range_of_the_live_heap_has_its_own_cpus)
{
    FIXTURE(b, 0);
    uint32_t bytes = heap_events_add(&b, 1);
    struct sample block = { stack_of(&b, "main"), .thread = thread_of(&b, 10, 10, "app") };
    for (block.cpu = 0; block.cpu < 3; block.cpu++) {
        block.time = block.cpu * NS_PER_SECOND;
        block.weight = 1 << block.cpu;
        builder_sample(&b, bytes, &block);
        builder_sample(&b, bytes + 1, &block);
    }
    assert_true(profile_derive_heap(b.profile));
    assert_rows(&b, "event=live-bytes&group=cpu&time=1,3", "2 4/4; 1 2/2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_keys_group_and_recursion_counts_once),
        cmocka_unit_test(filters_select),
        cmocka_unit_test(sorts_and_pages_keep_shares_of_the_selection),
        cmocka_unit_test(overloads_stay_apart_and_weights_may_be_negative),
        cmocka_unit_test(csv_has_every_row_and_names_stay_text),
        cmocka_unit_test(totals_equal_a_plain_count_on_random_stacks),
        cmocka_unit_test(a_recursion_sampled_at_30000_depths),
        cmocka_unit_test(a_time_range_of_the_live_heap_has_its_own_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
