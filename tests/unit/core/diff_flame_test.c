#include "tests/unit/core/fixture.h"

#include "core/query/views/diff/flame.h"
#include "core/query/views/diff/table.h"

#include <math.h>

enum { COLUMNS = SAMPLE_COUNT | SAMPLE_THREAD };
static const double WHOLE_WIDTH = 1e12;

/* Each sample has a weight of 1. */
static void add(struct builder *b, const char *stack, uint32_t count)
{
    builder_sample(b, 0, &(struct sample){ stack_of(b, stack), count, .count = count });
}

/* `old` vanishes, `fresh` appears, `parse` grows, and `walk` recurses. The new side is twice as
 * long, and meets its functions in another order. */
static void add_sides(struct builder *base, struct builder *new)
{
    add(base, "main", 100);
    add(base, "main old sys_read", 3000);
    add(base, "main parse", 2000);
    add(base, "main walk walk", 4900);
    add(new, "main walk walk", 9790);
    add(new, "main walk sys_read", 10);
    add(new, "main parse", 8000);
    add(new, "main fresh", 2000);
    add(new, "main", 200);
}

#define SIDES_FIXTURE(base, new) \
    FIXTURE(base, COLUMNS);      \
    FIXTURE(new, COLUMNS);       \
    add_sides(&(base), &(new))

static comparison_view_fn *pending_answer;
static const struct profile *pending_base;

static bool answer_pending(const struct profile *new, struct params *params, struct sink *out,
                           struct error *err)
{
    return pending_answer(pending_base, new, params, out, err);
}

static json_t *compare(comparison_view_fn *answer, const struct builder *base,
                       const struct builder *new, const char *query)
{
    pending_answer = answer;
    pending_base = base->profile;
    return ask(answer_pending, new, query);
}

static json_t *node_cell(const json_t *reply, const char *column, size_t node)
{
    return json_array_get(member(reply, "nodes", column), node);
}

static json_t *change_cell(const json_t *reply, const char *extent, const char *column, size_t node)
{
    return json_array_get(json_object_get(member(reply, "changes", extent), column), node);
}

static size_t parent_of(const json_t *reply, size_t node)
{
    return (size_t)json_integer_value(node_cell(reply, "parent", node));
}

static const char *function_text(const json_t *reply, const char *column, size_t node)
{
    size_t function = (size_t)json_integer_value(node_cell(reply, "function", node));
    return json_string_value(json_array_get(member(reply, "functions", column), function));
}

static size_t node_count(const json_t *reply)
{
    return json_array_size(member(reply, "nodes", "parent"));
}

static const char *hash_of(const json_t *reply, const char *name)
{
    for (size_t node = 0; node < node_count(reply); node++)
        if (strcmp(function_text(reply, "name", node), name) == 0)
            return json_string_value(node_cell(reply, "hash", node));
    fail_msg("no node for %s", name);
    return "";
}

/* Each node as "NAME:VALUE", after a dot for each of its ancestors. The value is "BASE>NEW" for
 * "self" and "total", a percentage of one side for "width", or the total's "verdict". */
static void assert_graph(const json_t *reply, const char *what, const char *expected)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    for (size_t node = 0; node < node_count(reply); node++) {
        buffer_add_text(&text, node ? " " : "");
        for (size_t up = node; up; up = parent_of(reply, up))
            buffer_add_text(&text, ".");
        buffer_printf(&text, "%s:", function_text(reply, "name", node));
        if (strcmp(what, "width") == 0)
            buffer_printf(&text, "%g",
                          json_number_value(node_cell(reply, "weight", node)) / WHOLE_WIDTH * 100);
        else if (strcmp(what, "verdict") == 0)
            buffer_add_text(&text, json_string_value(change_cell(reply, "total", what, node)));
        else
            buffer_printf(&text, "%g>%g", json_number_value(change_cell(reply, what, "base", node)),
                          json_number_value(change_cell(reply, what, "new", node)));
    }
    assert_string_equal(buffer_text(&text), expected);
}

static void assert_compared(const struct builder *base, const struct builder *new,
                            const char *query, const char *what, const char *expected)
{
    json_auto_t *reply = compare(diff_flame_reply, base, new, query);
    assert_graph(reply, what, expected);
}

TEST(paths_of_either_side_are_in_one_graph)
{
    SIDES_FIXTURE(base, new);
    assert_compared(&base, &new, "width=9999", "total",
                    "all:10000>20000 .main:10000>20000 ..fresh:0>2000 ..old:3000>0 "
                    "...sys_read:3000>0 ..parse:2000>8000 ..walk:4900>9800 ...sys_read:0>10 "
                    "...walk:4900>9790");
    assert_compared(&base, &new, "width=9999", "self",
                    "all:0>0 .main:100>200 ..fresh:0>2000 ..old:0>0 ...sys_read:3000>0 "
                    "..parse:2000>8000 ..walk:0>0 ...sys_read:0>10 ...walk:4900>9790");
    assert_compared(&base, &new, "width=9999", "verdict",
                    "all:same .main:same ..fresh:grew ..old:shrank ...sys_read:shrank "
                    "..parse:grew ..walk:same ...sys_read:same ...walk:same");
    assert_compared(&base, &new, "width=100&by=weight", "verdict",
                    "all:grew .main:grew ..fresh:grew ..old:shrank ...sys_read:shrank "
                    "..parse:grew ..walk:grew ...walk:grew");
}

TEST(widths_are_of_both_sides_or_of_one)
{
    SIDES_FIXTURE(base, new);
    assert_compared(&base, &new, "width=100", "width",
                    "all:200 .main:200 ..fresh:10 ..old:30 ...sys_read:30 ..parse:60 ..walk:98 "
                    "...walk:97.95");
    assert_compared(&base, &new, "width=100&by=weight", "width",
                    "all:150 .main:150 ..fresh:10 ..old:15 ...sys_read:15 ..parse:50 ..walk:73.5 "
                    "...walk:73.45");
    assert_compared(&base, &new, "widths=base", "width",
                    "all:100 .main:100 ..old:30 ...sys_read:30 ..parse:20 ..walk:49 ...walk:49");
    /* What is too thin, or has no width, still counts in its callers. */
    assert_compared(&base, &new, "widths=new&width=100", "total",
                    "all:10000>20000 .main:10000>20000 ..fresh:0>2000 ..parse:2000>8000 "
                    "..walk:4900>9800 ...walk:4900>9790");
}

TEST(inverted_keeps_the_stacks_that_end_on_the_way)
{
    SIDES_FIXTURE(base, new);
    add(&base, "parse", 7);
    add(&new, "parse", 5);
    assert_compared(&base, &new, "inverted=1&width=100", "total",
                    "all:10007>20005 .fresh:0>2000 ..main:0>2000 .main:100>200 .parse:2007>8005 "
                    "..main:2000>8000 .sys_read:3000>10 ..old:3000>0 ...main:3000>0 "
                    ".walk:4900>9790 ..walk:4900>9790 ...main:4900>9790");
}

static double sum_of_outermost(const json_t *reply, const char *key, const char *extent,
                               const char *side)
{
    double sum = 0;
    for (size_t node = 1; node < node_count(reply); node++) {
        bool counts = strcmp(function_text(reply, "key", node), key) == 0;
        for (size_t up = parent_of(reply, node); up && extent[0] == 't'; up = parent_of(reply, up))
            counts &= strcmp(function_text(reply, "key", up), key) != 0;
        sum += counts ? json_number_value(change_cell(reply, extent, side, node)) : 0;
    }
    return sum;
}

TEST(the_graph_agrees_with_the_table)
{
    SIDES_FIXTURE(base, new);
    json_auto_t *table = compare(diff_reply, &base, &new, "");
    json_auto_t *down = compare(diff_flame_reply, &base, &new, "width=9999");
    json_auto_t *up = compare(diff_flame_reply, &base, &new, "width=9999&inverted=1");
    size_t index, leaves = 0;
    json_t *row;
    json_array_foreach(json_object_get(table, "rows"), index, row)
    {
        const char *key = json_string_value(json_object_get(row, "key"));
        key = key ? key : json_string_value(json_object_get(row, "base_key"));
        for (int i = 0; i < 4; i++) {
            const char *extent = i / 2 ? "total" : "self", *side = i % 2 ? "new" : "base";
            json_t *weight = json_object_get(member(row, extent, side), "weight");
            assert_int_equal(sum_of_outermost(down, key, extent, side), json_number_value(weight));
        }
        for (size_t node = 1; node < node_count(up); node++) {
            if (parent_of(up, node) || strcmp(function_text(up, "key", node), key) != 0)
                continue;
            double noise = json_number_value(member(row, "self", "noise"));
            assert_true(fabs(json_number_value(change_cell(up, "total", "noise", node)) / noise -
                             1) < 0.005);
            assert_true(json_equal(change_cell(up, "total", "verdict", node),
                                   member(row, "self", "verdict")));
            leaves++;
        }
    }
    assert_int_equal(index, 6);
    assert_int_equal(leaves, 5);
}

TEST(a_zoom_reaches_thin_and_vanished_paths)
{
    SIDES_FIXTURE(base, new);
    json_auto_t *whole = compare(diff_flame_reply, &base, &new, "");
    char query[100];
    snprintf(query, sizeof query, "zoom=%s&window=0,0.001&width=10", hash_of(whole, "walk"));
    assert_compared(&base, &new, query, "total",
                    "all:10000>20000 .main:10000>20000 ..walk:4900>9800 ...sys_read:0>10 "
                    "...walk:4900>9790");
    snprintf(query, sizeof query, "zoom=%s", hash_of(whole, "old"));
    json_auto_t *zoomed = compare(diff_flame_reply, &base, &new, query);
    assert_graph(zoomed, "total",
                 "all:10000>20000 .main:10000>20000 ..old:3000>0 ...sys_read:3000>0");
    json_auto_t *only_old = json_pack("[iiii]", 0, 0, 1, 0);
    assert_true(json_equal(member(zoomed, "changes", "base_only"), only_old));

    snprintf(query, sizeof query, "zoom=%s&widths=new&width=2", hash_of(whole, "old"));
    json_auto_t *lost = compare(diff_flame_reply, &base, &new, query);
    assert_true(json_is_false(json_object_get(lost, "zoom_found")));
    assert_graph(lost, "width", "all:100 .main:100 ..parse:40 ..walk:49 ...walk:48.95");
}

TEST(search_and_transforms_apply_to_both_sides)
{
    SIDES_FIXTURE(base, new);
    json_auto_t *found = compare(diff_flame_reply, &base, &new, "search=sys_&width=1&widths=new");
    assert_int_equal(json_number_value(member(found, "matched", "base")), 3000);
    assert_int_equal(json_number_value(member(found, "matched", "new")), 10);
    assert_compared(&base, &new, "focus=walk&no-kernel", "self",
                    "all:0>0 .walk:0>10 ..walk:4900>9790");
}

TEST(paths_that_truncation_explains_are_unclear)
{
    FIXTURE(base, COLUMNS);
    FIXTURE(new, COLUMNS);
    add(&base, "main work", 10000);
    add(&new, "main work", 5000);
    stack_id cut = call(&new, builder_truncated_root(&new, TRUNCATED_COPY_LIMIT), "work");
    builder_sample(&new, 0, &(struct sample){ cut, 5000, .count = 5000 });
    assert_compared(&base, &new, "", "verdict",
                    "all:same .[truncated]:unclear ..work:unclear .main:unclear ..work:unclear");
}

TEST(two_ranges_of_one_profile)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    json_auto_t *reply = ask(diff_flame_reply_within, &b, "base-time=0,2&time=2,4");
    assert_graph(reply, "total",
                 "all:3>12 .main:3>4 ..parse:1>4 ...Peek:1>0 ..walk:2>0 ...walk:2>0 ....walk:2>0 "
                 ".....sys_read:2>0 .start:0>8 ..walk:0>8 ...Peek:0>8");
    assert_refused(diff_flame_reply_within, &b, "time=2,4", "base-time");
    assert_refused(diff_flame_reply_within, &b, "base-time=8,9", "the base has no samples");
    assert_refused(diff_flame_reply_within, &b, "base-time=0,2&widths=old", "widths");
    assert_refused(diff_flame_reply_within, &b, "base-time=0,2&split=thread", "unknown parameter");
}

TEST(the_reply_stays_small_however_many_paths_there_are)
{
    FIXTURE(base, COLUMNS);
    FIXTURE(new, COLUMNS);
    for (uint32_t i = 0; i < 20000; i++) {
        char stack[80];
        snprintf(stack, sizeof stack, "main a%u b%u c%u", i % 97, i % 89, i % 2003);
        add(i % 3 ? &base : &new, stack, 1000001 + i);
    }
    json_auto_t *reply = compare(diff_flame_reply, &base, &new, "width=100000");
    assert_in_range(json_dumpb(reply, NULL, 0, JSON_COMPACT | JSON_REAL_PRECISION(15)), 200000,
                    420000);
    assert_true(json_number_value(change_cell(reply, "total", "new", 1)) ==
                json_number_value(member(reply, "new", "weight")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_of_either_side_are_in_one_graph),
        cmocka_unit_test(widths_are_of_both_sides_or_of_one),
        cmocka_unit_test(inverted_keeps_the_stacks_that_end_on_the_way),
        cmocka_unit_test(the_graph_agrees_with_the_table),
        cmocka_unit_test(a_zoom_reaches_thin_and_vanished_paths),
        cmocka_unit_test(search_and_transforms_apply_to_both_sides),
        cmocka_unit_test(paths_that_truncation_explains_are_unclear),
        cmocka_unit_test(two_ranges_of_one_profile),
        cmocka_unit_test(the_reply_stays_small_however_many_paths_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
