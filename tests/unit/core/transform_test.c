#include "tests/unit/core/fixture.h"

#include "core/formats/export/export.h"
#include "core/query/select/function_ref.h"
#include "core/query/tree/reshape.h"
#include "core/query/views/flame/flame.h"
#include "core/query/views/flame/relocate.h"
#include "core/query/views/report/report.h"
#include "core/query/views/selection/totals.h"

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The folded export, its lines sorted and joined by commas. */
static void assert_stacks(const struct builder *b, const char *query, const char *expected)
{
    SCOPED(free_pointer) char *copy = strdup(query);
    SCOPED(params_free) struct params params = params_of(copy);
    SCOPED(export_free) struct export_job job = { 0 };
    SCOPED(buffer_free) struct buffer folded = { 0 };
    SCOPED(buffer_free) struct buffer joined = { 0 };
    SCOPED(vec_release) VEC(char *) lines = { 0 };
    struct sink out = sink_to_memory(&folded);
    struct error err;
    if (!export_parse(&job, "folded", &params, &err) || !export_prepare(&job, b->profile, &err) ||
        !export_write(&job, &out, &err))
        fail_msg("%s: %s", query, err.text);
    SCOPED(free_pointer) char *text = strdup(buffer_text(&folded));
    for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
        assert_true(vec_push(&lines, line));
    vec_sort(&lines, compare_lines);
    vec_each(line, &lines)
        buffer_printf(&joined, "%s%s", line == lines.items ? "" : ", ", *line);
    assert_string_equal(buffer_text(&joined), expected);

    /* Views that take rows and no tree must get the same samples. */
    SCOPED(vec_release) u32_vec rows = { 0 };
    assert_true(selection_rows(&job.selection, b->profile, job.tree.event, &rows));
    assert_int_equal(rows.count, job.tree.rows.count);
}

static void add_stacks(struct builder *b)
{
    add_sample(b, 0, stack_of(b, "main parse>peek"), 1);
    add_sample(b, 0, stack_of(b, "main walk walk sys_read sys_copy"), 2);
    add_sample(b, 0, stack_of(b, "main walk visit walk parse"), 4);
    add_sample(b, 0, stack_of(b, "main"), 8);
}

TEST(focus_cuts_at_the_outermost_call)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    assert_stacks(&b, "focus=parse", "parse 4, parse;peek 1");
    assert_stacks(&b, "focus=walk", "walk;visit;walk;parse 4, walk;walk;sys_read;sys_copy 2");
    assert_stacks(&b, "focus-callers=walk", "main;walk 6");
    assert_stacks(&b, "focus-callers=parse", "main;parse 1, main;walk;visit;walk;parse 4");
}

TEST(a_subtree_is_named_by_its_path_or_its_hash)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    assert_stacks(&b, "subtree=main;parse", "parse;peek 1");
    assert_stacks(&b, "subtree=main;walk;walk", "walk;sys_read;sys_copy 2");
    assert_stacks(&b, "subtree=parse", "");
    assert_stacks(&b, "focus=walk&subtree=walk;visit", "visit;walk;parse 4");
    json_auto_t *graph = ask(flame_reply, &b, "merge=main");
    char query[64];
    snprintf(query, sizeof query, "merge=main&subtree=@%s",
             json_string_value(json_array_get(member(graph, "nodes", "hash"), 3)));
    assert_stacks(&b, query, "peek 1");
}

/* Returns the hash of the first frame of this name and depth, or "" for depth 0. */
static struct path_name hash_at(const struct builder *b, const char *query, const char *name,
                                uint32_t depth)
{
    json_auto_t *graph = ask(flame_reply, b, query);
    struct path_name found = { "" };
    for (size_t i = 0; depth && !found.text[0]; i++) {
        const char *hash = json_string_value(json_array_get(member(graph, "nodes", "hash"), i));
        assert_non_null(hash);
        size_t row = json_integer_value(json_array_get(member(graph, "nodes", "function"), i));
        json_t *own = json_array_get(member(graph, "functions", "name"), row);
        struct call_path path;
        if (call_path_parse(hash, &path) && path.steps == depth &&
            strcmp(json_string_value(own), name) == 0)
            found = call_path_name(path);
    }
    return found;
}

TEST(the_end_of_a_stack_is_named_by_its_path_or_its_inverted_hash)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    assert_stacks(&b, "ends-with=walk;parse", "main;walk;visit;walk;parse 4");
    assert_stacks(&b, "ends-with=main;parse", "");
    assert_stacks(&b, "ends-with=main;main", "");
    assert_stacks(&b, "no-inline&ends-with=main;parse", "main;parse 1");
    char query[64];
    snprintf(query, sizeof query, "ends-with=@%s", hash_at(&b, "inverted=1", "walk", 2).text);
    assert_stacks(&b, query, "main;walk;visit;walk;parse 4");
}

TEST(a_frame_is_found_again_by_its_samples)
{
    static const struct {
        const char *old, *name;
        size_t depth;
        const char *new, *new_name;
        size_t new_depth;
    } cases[] = {
        /* main;peek was not the heavier main;zip;zap;peek. */
        { "merge=parse", "peek", 2, "", "peek", 3 },
        { "", "peek", 3, "merge=parse", "peek", 2 },
        { "", "peek", 3, "no-inline=1", "parse", 2 },
        { "focus=visit", "walk", 2, "", "walk", 4 },
        { "", "walk", 3, "no-recursion=1", "walk", 2 },
        { "fold-recursion=walk", "walk", 2, "", "walk", 2 },
        { "", "main", 1, "merge=main", "", 0 },
        { "", "peek", 3, "drop=parse", "", 0 },
    };
    FIXTURE(b, 0);
    add_stacks(&b);
    add_sample(&b, 0, stack_of(&b, "main zip zap peek"), 16);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char query[128];
        snprintf(query, sizeof query, "frame=%s&%s%s&%s",
                 hash_at(&b, cases[i].old, cases[i].name, cases[i].depth).text,
                 cases[i].old[0] ? "old-" : "", cases[i].old, cases[i].new);
        json_auto_t *reply = ask(relocate_reply, &b, query);
        assert_string_equal(json_string_value(json_object_get(reply, "hash")),
                            hash_at(&b, cases[i].new, cases[i].new_name, cases[i].new_depth).text);
        assert_int_equal(json_is_true(json_object_get(reply, "same_function")),
                         strcmp(cases[i].name, cases[i].new_name) == 0);
        assert_int_equal(json_is_true(json_object_get(reply, "has_samples")),
                         strcmp(cases[i].new, "drop=parse") != 0);
    }
}

TEST(drop_and_dso_remove_samples)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    assert_stacks(&b, "drop=walk", "main 8, main;parse;peek 1");
    assert_stacks(&b, "drop=peek&drop=walk", "main 8");
    assert_stacks(&b, "drop=main", "");
    assert_stacks(&b, "dso=[kernel]", "main;walk;walk;sys_read;sys_copy 2");
}

TEST(merging_and_hiding_keep_every_sample)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    add_sample(&b, 0, stack_of(&b, "sys_thread sys_work"), 16);
    assert_stacks(&b, "merge=walk&merge=main&no-kernel",
                  "main 8, parse;peek 1, sys_read 2, sys_thread 16, visit;parse 4");
    assert_stacks(&b, "no-kernel=1&no-inline=1&drop=visit",
                  "main 8, main;parse 1, main;walk;walk 2, sys_thread 16");
    assert_stacks(&b, "no-kernel=0&focus=sys_read", "sys_read;sys_copy 2");
}

TEST(a_folded_library_keeps_its_entries_and_callbacks)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main sys_sort sys_merge compare sys_copy sys_move"), 1);
    add_sample(&b, 0, stack_of(&b, "main sys_sort sys_merge sys_merge"), 2);
    assert_stacks(&b, "fold-dso=[kernel]", "main;sys_sort 2, main;sys_sort;compare;sys_copy 1");
}

TEST(recursion_folds_and_self_time_keeps_its_line)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "a@1 a@1 a@7"), 1);
    add_sample(&b, 0, stack_of(&b, "a@2 b b a@3 c"), 2);
    add_sample(&b, 0, stack_of(&b, "a@2 b"), 4);
    assert_stacks(&b, "no-recursion", "a 1, a;b 4, a;b;a;c 2");
    assert_stacks(&b, "fold-recursion=a", "a 1, a;b 4, a;c 2");
    json_auto_t *reply =
        ask(report_reply, &b, "group=srcline&fold-recursion=a&search=c:[17]&regex");
    assert_int_equal(json_integer_value(json_object_get(reply, "row_count")), 1);
    assert_string_equal(json_string_value(json_object_get(
                            json_array_get(json_object_get(reply, "rows"), 0), "srcline")),
                        "app.c:7");
}

TEST(the_idle_task_is_known_by_its_thread_and_not_by_its_stack)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_sample(&b, thread_of(&b, 0, 0, "swapper"), stack_of(&b, "sys_irq"), 1);
    add_sample(&b, thread_of(&b, 7, 7, "swapper"), stack_of(&b, "sys_irq"), 2);
    add_sample(&b, thread_of(&b, 0, 0, "imported"), stack_of(&b, "main"), 4);
    assert_stacks(&b, "no-idle", "imported;main 4, swapper;sys_irq 2");
    json_auto_t *reply = ask(selection_reply, &b, "drop=main&no-idle");
    const json_t *steps = json_object_get(reply, "transforms");
    assert_int_equal(json_integer_value(member(json_array_get(steps, 0), "total", "weight")), 3);
    assert_int_equal(json_integer_value(member(json_array_get(steps, 1), "total", "weight")), 2);

    FIXTURE(threadless, 0);
    add_sample(&threadless, 0, stack_of(&threadless, "main"), 1);
    assert_stacks(&threadless, "no-idle", "main 1");
}

TEST(the_default_event_is_the_first_with_samples)
{
    FIXTURE(b, 0);
    builder_event(&b,
                  (struct event){ builder_string(&b, "faults"), builder_string(&b, UNIT_COUNT) });
    builder_sample(&b, 1, &(struct sample){ stack_of(&b, "main"), 3, .count = 1 });
    assert_stacks(&b, "", "main 3");
    assert_stacks(&b, "event=cpu-clock", "");
}

TEST(order_matters)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    assert_stacks(&b, "focus=peek&no-inline", "peek 1");
    assert_stacks(&b, "no-inline&focus=peek", "");
    assert_stacks(&b, "no-kernel&dso=[kernel]", "");
    assert_stacks(&b, "dso=[kernel]&no-kernel", "main;walk;walk 2");
}

TEST(a_call_that_is_inlined_in_one_place_only_is_hidden_only_there)
{
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main>f"), 1);
    add_sample(&b, 0, stack_of(&b, "main f"), 2);
    assert_stacks(&b, "no-kernel&no-inline", "main 1, main;f 2");
}

TEST(a_key_names_one_overload_and_holds_in_another_profile)
{
    FIXTURE(other, 0);
    frame_id frame = frame_named(&other, "f#char", 0);
    function_id id = other.profile->frames.items[frame].function;
    char query[64];
    snprintf(query, sizeof query, "drop=%s", function_key(other.profile, id).text);
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main f#int"), 1);
    add_sample(&b, 0, stack_of(&b, "main f#char"), 2);
    assert_stacks(&b, query, "main;f 1");
    assert_stacks(&b, "drop=f#int", "main;f 2");
    assert_stacks(&b, "focus=f", "f 3");
}

TEST(what_the_profile_lacks_is_refused)
{
    FIXTURE(b, 0);
    add_stacks(&b);
    assert_refused(report_reply, &b, "drop=pars", "drop: this profile has no function 'pars'");
    assert_refused(report_reply, &b, "subtree=main;;walk", "no function ''");
    assert_refused(report_reply, &b, "subtree=@x", "no frame's hash");
    assert_refused(report_reply, &b, "fold-dso=libc", "no shared object 'libc'");
    assert_refused(report_reply, &b, "no-kernel=yes", "no-kernel takes");
    SCOPED(buffer_free) struct buffer many = { 0 };
    for (int i = 0; i < 65; i++)
        buffer_add_text(&many, "merge=walk&");
    assert_refused(report_reply, &b, buffer_text(&many), "at most 64");
}

TEST(the_selection_says_what_each_step_left)
{
    FIXTURE(b, SAMPLE_TIME);
    add_stacks(&b);
    json_auto_t *reply =
        ask(selection_reply, &b, "time=0,3&focus=walk&no-kernel&drop=peek&drop=visit");
    json_auto_t *expected =
        json_loads("[{\"kind\":\"focus\",\"operand\":\"walk\",\"name\":\"walk\","
                   "\"total\":{\"weight\":6,\"samples\":2}},"
                   "{\"kind\":\"no-kernel\",\"operand\":\"\",\"name\":\"\","
                   "\"total\":{\"weight\":6,\"samples\":2}},"
                   "{\"kind\":\"drop\",\"operand\":\"peek\",\"name\":\"peek\","
                   "\"total\":{\"weight\":6,\"samples\":2}},"
                   "{\"kind\":\"drop\",\"operand\":\"visit\",\"name\":\"visit\","
                   "\"total\":{\"weight\":2,\"samples\":1}}]",
                   0, NULL);
    assert_true(json_equal(json_object_get(reply, "transforms"), expected));
    assert_int_equal(json_integer_value(member(reply, "whole", "weight")), 15);
    assert_int_equal(json_integer_value(member(reply, "filtered", "weight")), 7);
    assert_int_equal(json_integer_value(member(reply, "total", "weight")), 2);
}

TEST(a_recursion_sampled_at_30000_depths)
{
    FIXTURE(b, 0);
    stack_id stack = 0;
    for (int depth = 0; depth < 30000; depth++)
        add_sample(&b, 0, stack = call(&b, stack, depth % 2 ? "odd" : "even"), 1);
    assert_stacks(&b, "fold-recursion=even", "even 15000, even;odd 15000");
    assert_stacks(&b, "merge=odd&no-recursion", "even 30000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(focus_cuts_at_the_outermost_call),
        cmocka_unit_test(a_subtree_is_named_by_its_path_or_its_hash),
        cmocka_unit_test(the_end_of_a_stack_is_named_by_its_path_or_its_inverted_hash),
        cmocka_unit_test(a_frame_is_found_again_by_its_samples),
        cmocka_unit_test(drop_and_dso_remove_samples),
        cmocka_unit_test(merging_and_hiding_keep_every_sample),
        cmocka_unit_test(a_folded_library_keeps_its_entries_and_callbacks),
        cmocka_unit_test(recursion_folds_and_self_time_keeps_its_line),
        cmocka_unit_test(the_idle_task_is_known_by_its_thread_and_not_by_its_stack),
        cmocka_unit_test(the_default_event_is_the_first_with_samples),
        cmocka_unit_test(order_matters),
        cmocka_unit_test(a_call_that_is_inlined_in_one_place_only_is_hidden_only_there),
        cmocka_unit_test(a_key_names_one_overload_and_holds_in_another_profile),
        cmocka_unit_test(what_the_profile_lacks_is_refused),
        cmocka_unit_test(the_selection_says_what_each_step_left),
        cmocka_unit_test(a_recursion_sampled_at_30000_depths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
