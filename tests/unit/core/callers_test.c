#include "tests/unit/core/fixture.h"

#include "core/query/views/report/callers.h"

static void add_side(struct buffer *text, const json_t *side)
{
    for (size_t i = 0; i < json_array_size(side); i++) {
        const json_t *entry = json_array_get(side, i);
        buffer_printf(text, "%s:%lld ", json_string_value(json_object_get(entry, "symbol")),
                      json_integer_value(json_object_get(entry, "weight")));
    }
}

/* "CALLERS [SELF/TOTAL] CALLEES" */
static void assert_neighbours(const struct builder *b, const char *query, const char *expected)
{
    json_auto_t *reply = ask(callers_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    add_side(&text, json_object_get(reply, "callers"));
    buffer_printf(&text, "[%lld/%lld] ",
                  json_integer_value(member(reply, "function", "self_weight")),
                  json_integer_value(member(reply, "function", "total_weight")));
    add_side(&text, json_object_get(reply, "callees"));
    assert_string_equal(buffer_text(&text), expected);
}

TEST(a_sample_counts_once_for_each_neighbour)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    add_sample(&b, 0, stack_of(&b, "main walk visit walk visit walk"), 32);
    assert_neighbours(&b, "function=walk",
                      "main:34 visit:32 start:8 walk:2 [32/42] visit:32 Peek:8 walk:2 sys_read:2 ");
    assert_neighbours(&b, "function=main&limit=1", "[16/55] walk:34 ");
    assert_neighbours(&b, "function=Peek&merge=walk", "start:8 parse:1 [9/9] ");
    assert_neighbours(&b, "function=start&tid=10", "[0/0] ");
    assert_refused(callers_reply, &b, "", "function=main");
    assert_refused(callers_reply, &b, "function=wal", "no function 'wal'");
}

TEST(a_name_selects_all_its_overloads)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main f#int"), 1);
    add_sample(&b, 0, stack_of(&b, "main f#char"), 2);
    assert_neighbours(&b, "function=f", "main:3 [3/3] ");
    json_auto_t *reply = ask(callers_reply, &b, "function=f");
    assert_int_equal(json_integer_value(member(reply, "function", "namesakes")), 2);
    assert_string_equal(json_string_value(member(reply, "function", "linkage_name")), "f#char");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_counts_once_for_each_neighbour),
        cmocka_unit_test(a_name_selects_all_its_overloads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
