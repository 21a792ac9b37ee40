#include "tests/unit/core/fixture.h"

#include "core/query/views/summary/quality.h"
#include "core/query/views/summary/stack_findings.h"

struct example {
    const char *module, *imported_from, *command;
    enum module_kind kind;
    enum truncation reason; /* or 0 for a function without a name */
    int copy_bytes, depth;
    bool as_root;
};

static struct finding finding_for(struct example example)
{
    FIXTURE(b, 0);
    struct module module = { builder_string(&b, example.module ? example.module : "app"),
                             .kind = example.kind ? example.kind : MODULE_USER };
    struct function function = { .module = builder_module(&b, module),
                                 .linkage_name = builder_string(&b, "f"),
                                 .name = builder_string(&b, "f"),
                                 .flags = example.reason ? 0 : FUNCTION_UNNAMED };
    frame_id frame = builder_frame(&b, (struct frame){ builder_function(&b, function) });
    stack_id stack = example.reason ? builder_truncated_root(&b, example.reason) : 0;
    for (int i = 0; i <= example.depth; i++)
        stack = call_frame(&b, stack, frame);
    add_sample(&b, 0, stack, 1);
    builder_fact_number(&b, FACT_AS_ROOT, example.as_root);
    builder_fact_number(&b, FACT_STACK_COPY_BYTES, example.copy_bytes ? example.copy_bytes : 65528);
    if (example.imported_from)
        builder_fact_text(&b, FACT_IMPORTED_FROM, example.imported_from);
    if (example.command)
        builder_fact_text(&b, FACT_COMMAND, example.command);

    struct error err;
    SCOPED(quality_free) struct quality quality = { 0 };
    assert_true(quality_assess(&quality, b.profile, &err));
    size_t i = 0;
    while (strcmp(quality.findings[i].kind, example.reason ? "truncated" : "unnamed") != 0)
        i++;
    return quality.findings[i];
}

static void assert_remedy(struct example example, const char *wanted, const char *unwanted)
{
    struct finding finding = finding_for(example);
    assert_contains(finding.remedy, wanted);
    assert_null(strstr(finding.remedy, unwanted));
}

TEST(advice_for_jit_code_names_no_c_compiler_flag)
{
    struct example java = { "java-jit", .kind = MODULE_JIT, .reason = TRUNCATED_NO_RULE };
    assert_remedy(java, "-XX:+PreserveFramePointer", " -f");
    java.command = "java -XX:+PreserveFramePointer Main";
    assert_remedy(java, "JIT code", "-XX");
    java.reason = TRUNCATED_COPY_LIMIT;
    assert_remedy(java, "no option helps", " -f");
    java.reason = 0;
    assert_remedy(java, "DumpPerfMapAtExit", "debug symbols");
    assert_remedy((struct example){ "node-jit", .kind = MODULE_JIT }, "--perf-basic-prof", "-XX");
    assert_remedy((struct example){ "libz.so", .reason = TRUNCATED_NO_RULE }, "libz.so", "-XX");
}

TEST(a_larger_copy_is_offered_only_where_there_is_one)
{
    struct example cut = { .reason = TRUNCATED_COPY_LIMIT, .copy_bytes = 8192 };
    assert_remedy(cut, "ulimit -l", "perf record");
    cut.as_root = true;
    assert_remedy(cut, "--call-graph", "ulimit");
    cut.imported_from = "perf.data";
    assert_remedy(cut, "perf record --call-graph dwarf,65528", "ulimit");
    cut = (struct example){ .reason = TRUNCATED_COPY_LIMIT };
    assert_remedy(cut, "-fno-omit-frame-pointer", "--call-graph");
    cut.depth = 500;
    assert_remedy(cut, "no option helps", "frame-pointer");
    cut = (struct example){ .imported_from = "perf.data", .reason = TRUNCATED_CHAIN_LIMIT };
    assert_remedy(cut, "kernel.perf_event_max_stack", "dwarf");
}

TEST(advice_on_a_deep_copy_names_its_size)
{
    struct example cut = { .reason = TRUNCATED_COPY_LIMIT, .copy_bytes = 2 << 20 };
    assert_remedy(cut, "2048 KB", "ulimit");
    cut.copy_bytes = 256 << 10;
    assert_remedy(cut, "ulimit -l", "The kernel");
}

TEST(root_is_not_told_to_be_root)
{
    assert_remedy((struct example){ .reason = TRUNCATED_NO_REGISTERS }, "as root", " -f");
    assert_remedy((struct example){ .reason = TRUNCATED_NO_REGISTERS, .as_root = true }, "Begin",
                  "root");
    assert_remedy((struct example){ .kind = MODULE_KERNEL, .as_root = true }, "kernel", "root");
}

TEST(advice_for_an_import_names_no_hearth_flag)
{
    struct example cut = { .imported_from = "folded", .reason = (enum truncation)255 };
    assert_remedy(cut, "the tool", " -");
    assert_remedy((struct example){ .imported_from = "pprof" }, "the tool", "record again");
}

TEST(each_reason_has_its_own_text_and_complete_advice)
{
    for (uint32_t reason = 1; reason < TRUNCATION_REASONS; reason++) {
        struct finding finding = finding_for((struct example){ .reason = reason });
        assert_int_equal(finding.remedy[strlen(finding.remedy) - 1], '.');
        assert_string_not_equal(truncation_key(reason), truncation_key(reason - 1));
        assert_null(strstr(finding.text, "does not record"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(advice_for_jit_code_names_no_c_compiler_flag),
        cmocka_unit_test(a_larger_copy_is_offered_only_where_there_is_one),
        cmocka_unit_test(advice_on_a_deep_copy_names_its_size),
        cmocka_unit_test(root_is_not_told_to_be_root),
        cmocka_unit_test(advice_for_an_import_names_no_hearth_flag),
        cmocka_unit_test(each_reason_has_its_own_text_and_complete_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
