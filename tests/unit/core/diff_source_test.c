#include "tests/unit/core/compared.h"

#include "core/query/views/diff/culprits.h"
#include "core/query/views/diff/source.h"

static void embed(struct builder *b, uint32_t first_line, const char *text)
{
    struct source_text source = { .file = builder_string(b, "app.c"),
                                  .first_line = first_line,
                                  .text = builder_string(b, text) };
    builder_row(b, TABLE_SOURCES, &source);
}

/* Each line is "BASE NUMBER/NEW NUMBER self BASE>NEW total BASE>NEW", in samples. */
static void assert_lines(const struct builder *base, const struct builder *new, const char *wanted)
{
    char query[] = "function=f&by=weight";
    SCOPED(params_free) struct params params = params_of(query);
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink out = sink_to_memory(&bytes);
    struct error err;
    assert_true(diff_source_reply(base->profile, new->profile, &params, &out, &err) &&
                sink_finish(&out, &err));
    json_auto_t *reply = json_loads(buffer_text(&bytes), 0, NULL);
    size_t i;
    json_t *line;
    json_array_foreach(json_object_get(reply, "lines"), i, line)
    {
        buffer_printf(&text, "%s%lld/%lld", i ? "; " : "",
                      json_integer_value(member(line, "base", "line")),
                      json_integer_value(member(line, "new", "line")));
        for (int extent = 0; extent < EXTENTS; extent++) {
            json_t *change = json_object_get(line, extent ? "total" : "self");
            long long before = json_integer_value(member(change, "base", "samples"));
            long long after = json_integer_value(member(change, "new", "samples"));
            if (before || after)
                buffer_printf(&text, " %s %lld>%lld", extent ? "total" : "self", before, after);
        }
    }
    assert_string_equal(buffer_text(&text), wanted);
}

TEST(lines_match_by_their_text_when_they_moved)
{
    PAIR(base, new);
    embed(&base, 10, "f() {\n  gone();\n  a++;\n  loop(n);\n  g();\n}\n");
    embed(&new, 40, "f() {\n\ta++;\n\tloop(2 * n);\n\tg();\n\tadded();\n}\n");
    fill(&base, "main f@11=5, main f@12=100, main f@13=200, main f@14 g=70, main f=3");
    fill(&new, "main f@41=100, main f@42=400, main f@43 g=70, main f@44=9");
    assert_lines(&base, &new,
                 "10/40; 11/0 self 5>0 total 5>0; 12/41 self 100>100 total 100>100; "
                 "13/42 self 200>400 total 200>400; 14/43 total 70>70; 0/44 self 0>9 total 0>9; "
                 "15/45; 0/0 self 3>0 total 3>0");
}

TEST(an_edited_line_is_not_paired_with_a_removed_one)
{
    PAIR(base, new);
    embed(&base, 1, "f() {\n  log_start(name);\n  for (i = 0; i < count; i++)\n}\n");
    embed(&new, 1, "f() {\n  for (i = 0; i < 2 * count; i++)\n}\n");
    fill(&base, "f@3=100");
    fill(&new, "f@2=200");
    assert_lines(&base, &new, "1/1; 2/0; 3/2 self 100>200 total 100>200; 4/3");
}

TEST(lines_match_by_number_without_source_and_recursion_counts_once)
{
    PAIR(base, new);
    fill(&base, "f@5 f@5 f@7=10, f@5 g=4");
    fill(&new, "f@6=2, f@7=30");
    assert_lines(&base, &new, "5/0 total 4>0; 6/6 self 0>2 total 0>2; 7/7 self 10>30 total 10>30");
}

TEST(the_line_that_changed_is_blamed)
{
    PAIR(base, new);
    fill(&base, "main@1 f@5=9000, main@1 f@6=3000, main@2 g@9=9000");
    fill(&new, "main@1 f@5=9050, main@1 f@6=9000, main@2 g@9=9000");
    char query[] = "by=weight";
    SCOPED(params_free) struct params params = params_of(query);
    SCOPED(diff_table_free) struct diff_table table = { 0 };
    SCOPED(vec_release) culprits found = { 0 };
    struct error err;
    assert_true(diff_table_parse(&table, &params, &err) &&
                diff_table_build(&table, base.profile, new.profile, &err) &&
                culprits_find(&found, &table.changes, &err));
    assert_int_equal(found.count, 1);
    vec_each(culprit, &found) {
        assert_string_equal(culprit->function->match->name, "f");
        assert_int_equal(culprit->line.lines[NEW].number, 6);
    }
}

TEST(an_unknown_function_is_refused)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_usual_samples(&b);
    assert_refused(diff_source_reply_within, &b, "base-time=0,2&function=nothing", "neither side");
    assert_refused(diff_source_reply_within, &b, "base-time=0,2", "name a function");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_match_by_their_text_when_they_moved),
        cmocka_unit_test(an_edited_line_is_not_paired_with_a_removed_one),
        cmocka_unit_test(lines_match_by_number_without_source_and_recursion_counts_once),
        cmocka_unit_test(the_line_that_changed_is_blamed),
        cmocka_unit_test(an_unknown_function_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
