#include "tests/unit/core/fixture.h"

#include "core/query/views/flame/flame.h"

enum { HAS_HIDDEN_CHILDREN = 2 };

static size_t node_count(const json_t *reply)
{
    return json_array_size(member(reply, "nodes", "parent"));
}

static int64_t number_at(const json_t *reply, const char *column, size_t node)
{
    return json_integer_value(json_array_get(member(reply, "nodes", column), node));
}

static const char *name_at(const json_t *reply, size_t node)
{
    size_t function = (size_t)number_at(reply, "function", node);
    return json_string_value(json_array_get(member(reply, "functions", "name"), function));
}

static const char *hash_at(const json_t *reply, size_t node)
{
    return json_string_value(json_array_get(member(reply, "nodes", "hash"), node));
}

static size_t zoomed(const json_t *reply)
{
    assert_true(json_is_true(json_object_get(reply, "zoom_found")));
    return (size_t)json_integer_value(json_object_get(reply, "zoom"));
}

/* Each node as "NAME:VALUE", after a dot for each of its ancestors. */
static void assert_graph(const struct builder *b, const char *query, const char *column,
                         const char *expected)
{
    json_auto_t *reply = ask(flame_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    for (size_t node = 0; node < node_count(reply); node++) {
        buffer_add_text(&text, node ? " " : "");
        for (size_t up = node; up; up = (size_t)number_at(reply, "parent", up))
            buffer_add_text(&text, ".");
        buffer_printf(&text, "%s:%lld", name_at(reply, node),
                      (long long)number_at(reply, column, node));
    }
    assert_string_equal(buffer_text(&text), expected);
}

static json_t *zoom_to(const struct builder *b, const char *query, const char *hash)
{
    char zoom[200];
    snprintf(zoom, sizeof zoom, "%s&zoom=%s", query, hash);
    return ask(flame_reply, b, zoom);
}

TEST(calls_merge_by_function_and_sort_by_name)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_graph(&b, "", "weight",
                 "all:31 .main:23 ..parse:5 ...Peek:1 ..walk:2 ...walk:2 ....walk:2 "
                 ".....sys_read:2 .start:8 ..walk:8 ...Peek:8");
    assert_graph(&b, "", "start",
                 "all:0 .main:0 ..parse:0 ...Peek:0 ..walk:5 ...walk:5 ....walk:5 "
                 ".....sys_read:5 .start:23 ..walk:23 ...Peek:23");
    assert_graph(&b, "cpu=0", "self", "all:0 .main:16 ..parse:4 ...Peek:1");
    assert_graph(&b, "cpu=0", "flags", "all:0 .main:0 ..parse:0 ...Peek:1");
    assert_graph(&b, "cpu=0&no-inline", "self", "all:0 .main:16 ..parse:5");
}

TEST(inverted_and_split)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_graph(
        &b, "inverted=1", "weight",
        "all:31 .Peek:9 ..parse:1 ...main:1 ..walk:8 ...start:8 .main:16 .parse:4 ..main:4 "
        ".sys_read:2 ..walk:2 ...walk:2 ....walk:2 .....main:2");
    assert_graph(&b, "split=thread&time=2,", "weight",
                 "all:28 .a,b (tid 20):16 ..main:16 .app (tid 10):4 ..main:4 ...parse:4 "
                 ".worker (tid 11):8 ..start:8 ...walk:8 ....Peek:8");
    assert_graph(&b, "split=process&inverted=1&time=2,4", "self",
                 "all:0 .app (pid 10):0 ..Peek:8 ...walk:0 ....start:0 ..parse:4 ...main:0");
}

TEST(search_counts_a_sample_once_and_sees_thin_nodes)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_graph(&b, "search=walk&cpu=1", "matched",
                 "all:10 .main:2 ..walk:2 ...walk:2 ....walk:2 .....sys_read:0 .start:8 ..walk:8 "
                 "...Peek:0");
    assert_graph(&b, "search=walk&tid=11&inverted=1", "matched",
                 "all:8 .Peek:8 ..walk:8 ...start:0");
    assert_graph(&b, "search=peek&width=1", "matched", "all:9 .main:1");
    assert_graph(&b, "search=PEEK&width=1", "matched", "all:0 .main:0");
    assert_graph(&b, "search=p..k&width=1", "matched", "all:0 .main:0");
    assert_graph(&b, "search=^(p\\Sek|sys)&regex=1&width=1", "matched", "all:11 .main:3");
    assert_graph(&b, "search=main&width=1", "flags", "all:2 .main:6");
}

TEST(bad_requests_say_what_is_wrong)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"), 1);
    assert_refused(flame_reply, &b, "search=(a%2B&regex=1", "not a valid regular expression");
    assert_refused(flame_reply, &b, "search=^(a+)+$&regex=1", "takes too long");
    assert_refused(flame_reply, &b, "invert=1", "unknown parameter 'invert'; this takes zoom");
    assert_refused(flame_reply, &b, "width=0", "width takes a whole number");
    assert_refused(flame_reply, &b, "window=0.5,0.2", "window takes FROM,TO");
    assert_refused(flame_reply, &b, "window=nan,1", "window takes FROM,TO");
    assert_refused(flame_reply, &b, "split=cpu", "none, process, thread or label:KEY, not 'cpu'");
    assert_refused(flame_reply, &b, "split=thread", "have no threads");
    assert_refused(flame_reply, &b, "time=1,2", "have no times");
    assert_refused(flame_reply, &b, "pid=1,", "pid takes numbers");
    assert_refused(flame_reply, &b, "pid=4294967296", "pid takes numbers");
    assert_refused(flame_reply, &b, "event=cycles", "no event 'cycles'; it has cpu-clock");
    add_sample(&b, 0, 0, -1);
    assert_refused(flame_reply, &b, "", "negative weights");
    add_sample(&b, 0, 0, INT64_MAX);
    assert_refused(flame_reply, &b, "", "more than 63 bits");
}

TEST(empty_selections_stacks_and_lost_zooms)
{
    FIXTURE(b, USUAL_COLUMNS);
    assert_graph(&b, "inverted=1&split=thread&zoom=0123456789a", "weight", "all:0");
    add_sample(&b, 0, 0, 3);
    assert_graph(&b, "", "self", "all:0 .[unknown]:3");
    json_auto_t *reply = zoom_to(&b, "", "<nonsense>");
    assert_true(json_is_false(json_object_get(reply, "zoom_found")));
    assert_int_equal(node_count(reply), 2);
}

static void add_random_samples(struct builder *b, unsigned seed)
{
    static const char *const names[] = { "a", "b#1", "b#2", "sys_c" };
    for (int i = 0; i < 40; i++) {
        stack_id stack = 0;
        for (int depth = rand_r(&seed) % 6; depth > 0; depth--)
            stack = call(b, stack, names[rand_r(&seed) % 4]);
        add_sample(b, thread_of(b, 1, 1 + rand_r(&seed) % 3, "t"), stack, 1 + rand_r(&seed) % 9);
    }
}

TEST(every_node_is_found_by_its_hash_even_in_a_grown_profile)
{
    static const char *const modes[] = { "", "inverted=1", "split=thread",
                                         "split=thread&inverted=1" };
    FIXTURE(b, USUAL_COLUMNS);
    FIXTURE(grown, USUAL_COLUMNS);
    add_random_samples(&b, 1);
    add_random_samples(&grown, 2);
    add_random_samples(&grown, 1);
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        json_auto_t *whole = ask(flame_reply, &b, modes[mode]);
        assert_true(node_count(whole) > 40);
        for (size_t node = 0; node < node_count(whole); node++) {
            json_auto_t *part = zoom_to(&b, modes[mode], hash_at(whole, node));
            json_auto_t *later = zoom_to(&grown, modes[mode], hash_at(whole, node));
            assert_int_equal(number_at(part, "start", zoomed(part)),
                             number_at(whole, "start", node));
            assert_int_equal(number_at(part, "weight", zoomed(part)),
                             number_at(whole, "weight", node));
            assert_string_equal(hash_at(part, zoomed(part)), hash_at(whole, node));
            assert_string_equal(name_at(later, zoomed(later)), name_at(whole, node));
        }
    }
}

TEST(the_end_of_a_stack_of_30000_frames_is_reached_by_zooming)
{
    FIXTURE(b, 0);
    stack_id stack = call(&b, 0, "first");
    for (int depth = 2; depth < 30000; depth++)
        stack = call(&b, stack, "again");
    add_sample(&b, 0, call(&b, stack, "last"), 5);
    for (int inverted = 0; inverted < 2; inverted++) {
        const char *mode = inverted ? "inverted=1" : "";
        json_auto_t *reply = ask(flame_reply, &b, mode);
        assert_true(json_dumpb(reply, NULL, 0, JSON_COMPACT) < 400000);
        while (number_at(reply, "flags", node_count(reply) - 1) & HAS_HIDDEN_CHILDREN) {
            json_auto_t *before = reply;
            reply = zoom_to(&b, mode, hash_at(before, node_count(before) - 1));
            assert_true(node_count(reply) > node_count(before));
        }
        assert_int_equal(node_count(reply), 30001);
        assert_string_equal(name_at(reply, 30000), inverted ? "first" : "last");
    }
}

TEST(one_of_200000_siblings_is_reached_through_a_window)
{
    FIXTURE(b, 0);
    for (int i = 200000; i-- > 0;) {
        char name[16];
        snprintf(name, sizeof name, "f%06d", i);
        add_sample(&b, 0, call(&b, 0, name), 1);
    }
    assert_graph(&b, "", "flags", "all:2");
    assert_graph(&b, "window=0.5000001,0.5000099", "start",
                 "all:0 .f100000:100000 .f100001:100001");
    json_auto_t *widest = ask(flame_reply, &b, "width=100000");
    assert_in_range(json_dumpb(widest, NULL, 0, JSON_COMPACT), 100000, 400000);
}

TEST(odd_names_and_fractional_weights_make_valid_json)
{
    FIXTURE(b, 0);
    b.profile->events.items[0].decimals = 3;
    add_sample(&b, 0, call(&b, 0, "<script>\"\\\n\x1b\xc2\x9b \xff\xed\xa0\x80 \xc3\xa9"), 1250);
    json_auto_t *reply = ask(flame_reply, &b, "search=\xc3\xa9");
    assert_string_equal(name_at(reply, 1),
                        "<script>\"\\\n\x1b\xc2\x9b \uFFFD\uFFFD\uFFFD\uFFFD \u00e9");
    assert_true(json_real_value(member(reply, "search", "weight")) == 1.25);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_merge_by_function_and_sort_by_name),
        cmocka_unit_test(inverted_and_split),
        cmocka_unit_test(search_counts_a_sample_once_and_sees_thin_nodes),
        cmocka_unit_test(bad_requests_say_what_is_wrong),
        cmocka_unit_test(empty_selections_stacks_and_lost_zooms),
        cmocka_unit_test(every_node_is_found_by_its_hash_even_in_a_grown_profile),
        cmocka_unit_test(the_end_of_a_stack_of_30000_frames_is_reached_by_zooming),
        cmocka_unit_test(one_of_200000_siblings_is_reached_through_a_window),
        cmocka_unit_test(odd_names_and_fractional_weights_make_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
