#include "tests/unit/core/fixture.h"

#include "core/names/demangle.h"
#include "core/profile/display_names.h"
#include "core/query/select/function_ref.h"

struct described {
    const char *module, *linkage_name, *shown;
    const char *name; /* by default, the linkage name demangled */
    const char *file, *defined_at, *folded_with;
    uint32_t line, folded_count;
    bool is_only_called;
    int64_t weight;
};

static function_id add(struct builder *b, const struct described *row)
{
    SCOPED(buffer_free) struct buffer plain = { 0 };
    demangle_plain(&plain, row->linkage_name);
    const char *slash = strrchr(row->module, '/');
    struct module module = { builder_string(b, slash ? slash + 1 : row->module),
                             builder_string(b, row->module),
                             .kind = row->module[0] == '[' ? MODULE_KERNEL : MODULE_USER };
    struct function function = { .module = builder_module(b, module),
                                 .linkage_name = builder_string(b, row->linkage_name),
                                 .defined_at = builder_string(b, row->defined_at),
                                 .folded_with = builder_string(b, row->folded_with),
                                 .folded_count = row->folded_count };
    function.name = builder_string(b, row->name ? row->name : buffer_text(&plain));
    struct frame frame = { builder_function(b, function), builder_string(b, row->file),
                           .declaration_line = row->line };
    if (!row->is_only_called)
        builder_sample(b, 0,
                       &(struct sample){ call_frame(b, 0, builder_frame(b, frame)), row->weight });
    return frame.function;
}

/* Each function is shown as expected, has a key of its own, and is found by what is shown. */
static void assert_shown(const struct described *rows, size_t count)
{
    FIXTURE(b, 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(add(&b, &rows[i]), i + 1);
    assert_true(profile_set_display_names(b.profile));
    for (function_id id = 1; id <= count; id++) {
        const struct function *function = &b.profile->functions.items[id];
        assert_string_equal(profile_string(b.profile, function->name), rows[id - 1].shown);
        assert_true(profile_function_has_name(b.profile, id, rows[id - 1].shown));
        assert_true(profile_function_has_name(b.profile, id,
                                              profile_string(b.profile, function->plain_name)));
        for (function_id other = 1; other < id; other++)
            assert_int_not_equal(function_key_value(b.profile, id),
                                 function_key_value(b.profile, other));
    }
}

#define ASSERT_SHOWN(...)                                \
    do {                                                 \
        const struct described rows[] = { __VA_ARGS__ }; \
        assert_shown(rows, COUNT_OF(rows));              \
    } while (0)

TEST(overloads_get_their_parameters)
{
    ASSERT_SHOWN(
        { "/app", "_Z1fi", "f(int)" }, { "/app", "_Z1fb", "f(bool)" }, { "/app", "_Z1gi", "g" },
        { "/app", "_ZZ1fiENKUlvE_clEv", "f(int)::{lambda()#1}::operator()() const" },
        { "/app", "_ZZ1fbENKUlvE_clEv", "f(bool)::{lambda()#1}::operator()() const" },
        { "/app", "_ZN1AD0Ev", "A::~A [deleting]" }, { "/app", "_ZN1AD2Ev", "A::~A [base]" },
        { "/app", "_D3app1fFiZv", "app.f(int)" }, { "/app", "_D3app1fFAyaZv", "app.f(string)" },
        { "jit", "int A.f(int)", "A.f(int)", .name = "A.f" },
        { "jit", "LA;f(J)I", "A.f(J)", .name = "A.f" });
}

TEST(namesakes_get_their_module_unless_one_outranks_the_others)
{
    ASSERT_SHOWN(
        { "/app", "_start", "_start" }, { "/ld-linux.so.2", "_start", "_start [ld-linux.so.2]" },
        { "/libc.so.6", "memcpy", "memcpy" }, { "[kernel.kallsyms]", "memcpy", "memcpy [kernel]" },
        { "/liba.so", "init", "init [liba.so]" }, { "/libb.so", "init", "init [libb.so]" },
        { "/w/old/tool", "main", "main [old/tool]" }, { "/w/new/tool", "main", "main [new/tool]" });
    ASSERT_SHOWN(
        { "/bin/sh", "main", "main [sh]", .weight = 2 }, { "/app", "main", "main", .weight = 98 },
        { "/app", "_Z1fi", "f(int)", .weight = 98 }, { "/app", "_Z1fb", "f(bool)", .weight = 2 });
    ASSERT_SHOWN({ "/as", "main", "main [as]", .weight = 40 },
                 { "/ld", "main", "main [ld]", .weight = 60 });
}

TEST(statics_get_their_file_line_or_address)
{
    ASSERT_SHOWN({ "/app", "f", "f [a.c]", .file = "/s/a.c", .defined_at = "1" },
                 { "/app", "f", "f [b.c:3]", .file = "/s/b.c", .defined_at = "2", .line = 3 },
                 { "/app", "f", "f [b.c:9]", .file = "/s/b.c", .defined_at = "3", .line = 9 },
                 { "/app", "g", "g [0x10]", .defined_at = "0x10" },
                 { "/app", "g", "g [0x20]", .defined_at = "0x20" });
}

TEST(instances_get_their_hash_or_a_number)
{
    ASSERT_SHOWN({ "/app", "_ZN3app3sum17h0123456789abcdefE", "app::sum [h012345]" },
                 { "/app", "_ZN3app3sum17hfedcba9876543210E", "app::sum [hfedcba]" },
                 { "/app", "camlTree.fun_12", "Tree.fun [12]" },
                 { "/app", "camlTree.fun_14", "Tree.fun [14]" }, { "jit", "f 1", "f", .name = "f" },
                 { "jit", "f 2", "f [#3]", .name = "f" },
                 { "jit", "other", "f [#2]", .name = "f [#2]" });
}

TEST(a_function_without_samples_renames_no_other)
{
    ASSERT_SHOWN({ "/app", "_Z1fi", "f" }, { "/app", "_Z1fb", "f(bool)", .is_only_called = true });
}

TEST(folded_code_names_the_others)
{
    ASSERT_SHOWN(
        { "/app", "a", "a [folded with b and 2 more]", .folded_with = "b\nc", .folded_count = 3 },
        { "/app", "a", "a" });
}

TEST(a_growing_profile_gets_its_string_ids_back)
{
    FIXTURE(b, 0);
    add(&b, &(struct described){ "/app", "_Z1fi" });
    add(&b, &(struct described){ "/app", "_Z1fb" });
    size_t strings = b.profile->strings.entries.count;
    for (int round = 0; round < 2; round++) {
        assert_true(profile_set_display_names(b.profile));
        assert_int_equal(b.profile->strings.entries.count, strings + 2);
    }
    profile_clear_display_names(b.profile);
    assert_int_equal(b.profile->strings.entries.count, strings);
    assert_int_equal(b.profile->display_texts.entries.count, 2);
    assert_string_equal(profile_string(b.profile, b.profile->functions.items[1].name), "f");
}

TEST(demangling_stops_after_many_costly_names)
{
    FIXTURE(b, 0);
    SCOPED(buffer_free) struct buffer costly = { 0 };
    buffer_add_text(&costly, "_Z1f1AIiiE");
    for (const char *last = "0123456789ABCDEF"; *last; last++)
        buffer_printf(&costly, "S_IS%c_S%c_E", *last, *last);
    function_id before = add(&b, &(struct described){ "/app", "_Z1ei" });
    add(&b, &(struct described){ "/app", "_Z1eb" });
    for (int i = 0; i < 5000; i++) {
        char place[16];
        snprintf(place, sizeof place, "%d", i);
        add(&b, &(struct described){ "/app", buffer_text(&costly), .defined_at = place });
    }
    add(&b, &(struct described){ "/app", "_Z1gi" });
    function_id after = add(&b, &(struct described){ "/app", "_Z1gb" });
    assert_true(profile_set_display_names(b.profile));
    const struct function *functions = b.profile->functions.items;
    assert_string_equal(profile_string(b.profile, functions[before].name), "e(int)");
    assert_string_equal(profile_string(b.profile, functions[after].name), "g [#2]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overloads_get_their_parameters),
        cmocka_unit_test(namesakes_get_their_module_unless_one_outranks_the_others),
        cmocka_unit_test(statics_get_their_file_line_or_address),
        cmocka_unit_test(instances_get_their_hash_or_a_number),
        cmocka_unit_test(a_function_without_samples_renames_no_other),
        cmocka_unit_test(folded_code_names_the_others),
        cmocka_unit_test(a_growing_profile_gets_its_string_ids_back),
        cmocka_unit_test(demangling_stops_after_many_costly_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
