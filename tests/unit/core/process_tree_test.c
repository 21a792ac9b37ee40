#include "tests/unit/core/fixture.h"

#include "core/profile/process_tree.h"
#include "core/query/views/processes/gauges.h"
#include "core/query/views/processes/processes.h"

static void add_fact(struct builder *b, process_id row, uint32_t kind, int64_t ms, const char *text)
{
    builder_row(b, TABLE_PROCESS_FACTS,
                &(struct process_fact){ .time = ms * NS_PER_MS,
                                        .process = row,
                                        .kind = kind,
                                        .text = builder_string(b, text) });
}

static process_id add_process(struct builder *b, uint32_t pid, process_id parent, const char *name,
                              const char *arguments)
{
    process_id row = builder_process(b, (struct process){ pid, builder_string(b, name) });
    builder_row(b, TABLE_PROCESS_FACTS,
                &(struct process_fact){ .process = row, .parent = parent, .kind = PROCESS_FORKED });
    add_fact(b, row, PROCESS_ARGUMENTS, 0, arguments);
    return row;
}

static void a_label_has_what_tells_a_command_from_its_namesakes(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        { "make", "make -j8 all", "make" },
        { "cc1", "/usr/lib/gcc/cc1 -quiet -MF out/parser.c.o.d src/parser.c -o /tmp/cc1.s",
          "cc1 … parser.c" },
        { "cc1", "/usr/lib/gcc/cc1 -quiet -MF out/lexer.c.o.d src/lexer.c -g -o /tmp/cc2.s",
          "cc1 … lexer.c" },
        { "sleep", "/bin/sleep 1", "sleep 1" },
        { "sleep", "sleep 2", "sleep 2" },
        { "api", "/srv/api --config /etc/the/long/way/to/api/config.toml --port 81",
          "api … --port 81" },
        { "api", "/srv/api --config /etc/the/long/way/to/api/config.toml --port 82",
          "api … --port 82" },
    };
    FIXTURE(b, USUAL_COLUMNS);
    for (uint32_t i = 0; i < COUNT_OF(cases); i++)
        add_process(&b, i + 1, 0, cases[i][0], cases[i][1]);
    assert_true(process_tree_build(b.profile));
    for (uint32_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(process_label(b.profile, i + 1), cases[i][2]);
}

static void a_title_is_the_longest_held_without_its_changing_end(void **state)
{
    (void)state;
    FIXTURE(b, USUAL_COLUMNS);
    process_id backend = add_process(&b, 1, 0, "db", "db"), job = add_process(&b, 2, 0, "db", "db");
    add_fact(&b, backend, PROCESS_TITLE, 1, "db: app shop SELECT");
    add_fact(&b, backend, PROCESS_TITLE, 2, "db: app shop idle");
    add_fact(&b, job, PROCESS_TITLE, 1, "db: vacuum");
    add_fact(&b, job, PROCESS_TITLE, 9, "db: stopping");
    builder_fact_number(&b, FACT_DURATION_NS, 10 * NS_PER_MS);
    assert_true(process_tree_build(b.profile));
    assert_string_equal(process_command(b.profile, backend), "db: app shop …");
    assert_string_equal(process_command(b.profile, job), "db: vacuum");
}

static void parents_that_form_a_cycle_are_all_listed(void **state)
{
    (void)state;
    FIXTURE(b, USUAL_COLUMNS);
    add_process(&b, 1, 2, "a", "a");
    add_process(&b, 2, 1, "b", "b");
    add_process(&b, 3, 3, "c", "c");
    assert_true(process_tree_build(b.profile));
    json_t *reply = ask(processes_reply, &b, "");
    assert_int_equal(json_array_size(json_object_get(reply, "rows")), 3);
    json_decref(reply);
}

static void assert_levels(const struct builder *b, const char *query, const char *expected)
{
    json_t *reply = ask(gauges_reply, b, query);
    SCOPED(free_pointer) char *text = json_dumps(json_object_get(reply, "bytes"), JSON_COMPACT);
    assert_string_equal(text, expected);
    json_decref(reply);
}

static void a_bin_has_the_highest_sum_of_one_moment(void **state)
{
    (void)state;
    FIXTURE(b, USUAL_COLUMNS);
    add_process(&b, 1, 0, "a", "a");
    add_process(&b, 2, 1, "b", "b");
    /* In the second bin, one process shrinks as the other grows. */
    static const struct gauge rows[] = {
        { 0, 10, 1, GAUGE_RSS },  { 12, 50, 1, GAUGE_RSS }, { 15, 5, 1, GAUGE_RSS },
        { 15, 40, 2, GAUGE_RSS }, { 30, 0, 2, GAUGE_RSS },  { 0, 1000, 2, GAUGE_RSS + 1 },
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        builder_row(&b, TABLE_GAUGES, &rows[i]);
    builder_fact_number(&b, FACT_DURATION_NS, 40);
    assert_true(process_tree_build(b.profile));
    assert_levels(&b, "bins=4", "[10,50,45,5]");
    assert_levels(&b, "bins=1", "[50]");
    assert_levels(&b, "bins=4&process-tree=2", "[0,40,40,0]");
    assert_levels(&b, "bins=4&process-id=1", "[10,50,5,5]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_has_what_tells_a_command_from_its_namesakes),
        cmocka_unit_test(a_title_is_the_longest_held_without_its_changing_end),
        cmocka_unit_test(parents_that_form_a_cycle_are_all_listed),
        cmocka_unit_test(a_bin_has_the_highest_sum_of_one_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
