#include "tests/unit/unit.h"

#include "core/base/json_reader.h"

static const struct json *parse(struct buffer *values, const char *text)
{
    buffer_free(values);
    return json_parse(values, &(struct buffer){ .data = (uint8_t *)text, .size = strlen(text) });
}

TEST(values_keep_their_kinds_and_the_last_duplicate_wins)
{
    SCOPED(buffer_free) struct buffer values = { 0 };
    SCOPED(buffer_free) struct buffer path = { 0 };
    const struct json *root =
        parse(&values, " {\"a\": 1, \"\": \"]\", \"none\": null, \"a\": "
                       "[true, {\"b\": \"\\u00e9\\ud83d\\ude00\"}, -2e3, 0.5]} ");
    const struct json *flag = json_first(json_get(root, "a")), *object = json_next(flag);
    assert_int_equal(json_kind(flag), JSON_KIND_TRUE);
    assert_string_equal(json_text(object, "b"), "é😀");
    assert_int_equal(json_as_whole(json_next(object), 7), -2000);
    assert_int_equal(json_as_whole(json_next(json_next(object)), 7), 7);
    assert_null(json_next(json_next(json_next(object))));
    assert_string_equal(json_text(root, ""), "]");
    assert_null(json_get(root, "none"));
    assert_false(json_has_only(root, (const char *[]){ "a", "", "none", NULL }));
    assert_true(json_has_only(object, (const char *[]){ "a", "b", NULL }));
    json_add_path(&path, root, json_get(object, "b"));
    assert_string_equal(buffer_text(&path), "a[1].b");
}

TEST(a_request_body_must_be_one_complete_object_or_array)
{
    static const char *const bodies[] = {
        "", "1 ", "\"a\"", "{", "{\"a\":1,}", "{} {}", "{} \"", "[\"a\\u0000b\"]", "[\"\xff\"]",
    };
    SCOPED(buffer_free) struct buffer values = { 0 };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_null(parse(&values, bodies[i]));
}

/* Without the fix for CVE-2017-16516, which distributions apply, yajl aborts on these. */
TEST(half_a_surrogate_pair_loses_nothing_after_it)
{
    SCOPED(buffer_free) struct buffer values = { 0 };
    assert_string_equal(json_as_string(json_first(parse(&values, "[\"\\ud800\\\\x\"]"))), "?\\x");
    assert_string_equal(json_as_string(json_first(parse(&values, "[\"\\ud800\\\\u\"]"))), "?\\u");
}

TEST(every_prefix_keeps_exactly_its_complete_values)
{
    static const char text[] = "{\"list\":[10,20,30],\"name\":\"x\"}";
    for (size_t size = 1; size <= strlen(text); size++) {
        SCOPED(buffer_free) struct buffer values = { 0 };
        struct json_parser *parser = json_parser_new(&values);
        struct error err;
        size_t accepted = 0;
        while (accepted < size)
            assert_true(
                json_parser_feed(parser, (const uint8_t *)text + accepted, 1, &accepted, &err));
        const struct json *root = json_parser_finish(parser);
        int64_t sum = 0;
        json_each(number, json_get(root, "list"))
            sum += json_as_whole(number, 0);
        assert_int_equal(sum, 10 * (size >= 12) + 20 * (size >= 15) + 30 * (size >= 18));
        assert_string_equal(json_text(root, "name"), size >= strlen(text) - 1 ? "x" : "");
        assert_int_equal(json_is_truncated(root), size < strlen(text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_keep_their_kinds_and_the_last_duplicate_wins),
        cmocka_unit_test(a_request_body_must_be_one_complete_object_or_array),
        cmocka_unit_test(half_a_surrogate_pair_loses_nothing_after_it),
        cmocka_unit_test(every_prefix_keeps_exactly_its_complete_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
