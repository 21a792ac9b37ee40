#include "tests/unit/core/fixture.h"

#include "core/query/views/flame/outline.h"

static size_t row_count(const json_t *reply)
{
    return json_array_size(member(reply, "nodes", "parent"));
}

static long long number_at(const json_t *reply, const char *column, size_t row)
{
    return json_integer_value(json_array_get(member(reply, "nodes", column), row));
}

static const char *name_at(const json_t *reply, size_t row)
{
    size_t function = (size_t)number_at(reply, "function", row);
    return json_string_value(json_array_get(member(reply, "functions", "name"), function));
}

/* Sends the query with the hash of a row from an earlier reply appended. */
static json_t *ask_about(const struct builder *b, const char *query, const json_t *reply,
                         size_t row)
{
    char whole[200];
    snprintf(whole, sizeof whole, "%s%s", query,
             json_string_value(json_array_get(member(reply, "nodes", "hash"), row)));
    return ask(outline_reply, b, whole);
}

/* Each row as "NAME:WEIGHT/CHILDREN", after a dot for each of its ancestors. Frees the reply. */
static void assert_rows(json_t *reply, const char *expected)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    for (size_t row = 0; row < row_count(reply); row++) {
        buffer_add_text(&text, row ? " " : "");
        for (size_t up = row; up; up = (size_t)number_at(reply, "parent", up))
            buffer_add_text(&text, ".");
        buffer_printf(&text, "%s:%lld/%lld", name_at(reply, row), number_at(reply, "weight", row),
                      number_at(reply, "children", row));
    }
    assert_string_equal(buffer_text(&text), expected);
    json_decref(reply);
}

TEST(rows_come_heaviest_first_and_only_where_open)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    json_auto_t *top = ask(outline_reply, &b, "");
    assert_rows(json_incref(top), "all:31/2 .main:23/2 .start:8/1");
    assert_rows(ask_about(&b, "from=", top, 1), "main:23/2 .parse:5/1 .walk:2/1");
    assert_rows(ask_about(&b, "offset=1&from=", top, 1), "main:23/2 .walk:2/1");
    assert_rows(ask_about(&b, "open=", top, 2), "all:31/2 .main:23/2 .start:8/1 ..walk:8/1");
    assert_rows(ask_about(&b, "follow=9&from=", top, 2), "start:8/1 .walk:8/1 ..Peek:8/0");
    assert_rows(ask(outline_reply, &b, "follow=9"), "all:31/2 .main:23/2 .start:8/1");
    assert_rows(ask(outline_reply, &b, "inverted&limit=2&follow=2&tid=10-11"),
                "all:15/3 .Peek:9/2 ..walk:8/1 ..parse:1/1 .parse:4/1");
    assert_refused(outline_reply, &b, "open=x", "hashes");
    json_auto_t *lost = ask(outline_reply, &b, "from=00000000011");
    assert_true(json_is_false(json_object_get(lost, "zoom_found")));
}

TEST(a_search_keeps_the_paths_to_its_matches)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    json_auto_t *found = ask(outline_reply, &b, "search=parse&follow=9");
    assert_rows(json_incref(found), "all:31/1 .main:23/1 ..parse:5/1");
    assert_rows(ask_about(&b, "search=parse&from=", found, 2), "parse:5/1 .Peek:1/0");
    assert_rows(ask(outline_reply, &b, "search=Peek&follow=9"),
                "all:31/2 .start:8/1 ..walk:8/1 ...Peek:8/0 .main:23/1 ..parse:5/1 ...Peek:1/0");
    assert_rows(ask(outline_reply, &b, "search=parse&inverted"), "all:31/1 .parse:4/1");
}

TEST(any_of_200000_siblings_is_a_page_or_a_link_away)
{
    enum { SIBLINGS = 200000 };
    FIXTURE(b, 0);
    for (int i = 0; i < SIBLINGS; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        add_sample(&b, 0, call(&b, 0, name), i + 1);
    }
    json_auto_t *last = ask(outline_reply, &b, "offset=199999");
    assert_string_equal(name_at(last, 1), "f0");
    json_auto_t *linked = ask_about(&b, "limit=3&reveal=", last, 1);
    assert_int_equal(row_count(linked), 5);
    assert_int_equal(number_at(linked, "rank", 4), SIBLINGS - 1);
}

TEST(the_end_of_a_30000_frame_stack_is_revealed)
{
    FIXTURE(b, 0);
    stack_id stack = 0;
    for (int depth = 0; depth < 30000; depth++)
        stack = call(&b, stack, "deep");
    add_sample(&b, 0, call(&b, stack, "bottom"), 1);
    json_auto_t *hot = ask(outline_reply, &b, "follow=99999");
    assert_string_equal(name_at(hot, 30001), "bottom");
    json_auto_t *linked = ask_about(&b, "reveal=", hot, 30001);
    assert_int_equal(row_count(linked), 30002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_heaviest_first_and_only_where_open),
        cmocka_unit_test(a_search_keeps_the_paths_to_its_matches),
        cmocka_unit_test(any_of_200000_siblings_is_a_page_or_a_link_away),
        cmocka_unit_test(the_end_of_a_30000_frame_stack_is_revealed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
