#include "tests/unit/core/fixture.h"

#include "core/disasm/disasm.h"
#include "core/query/views/annotate/annotate.h"

static json_int_t number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Each line as "NUMBER=TEXT:SELF/TOTAL ". */
static void assert_lines(const struct builder *b, const char *query, const char *expected)
{
    json_auto_t *reply = ask(annotate_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    json_t *lines = json_object_get(json_array_get(json_object_get(reply, "source"), 0), "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const char *source = json_string_value(json_object_get(line, "text"));
        buffer_printf(&text, "%lld=%s:%lld/%lld ", number_in(line, "line"), source ? source : "",
                      number_in(line, "self_weight"), number_in(line, "total_weight"));
    }
    assert_string_equal(buffer_text(&text), expected);
}

static void recursion_counts_once_on_each_line(void **state)
{
    (void)state;
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "main@1 walk@5 walk@5 walk@6 walk@7"), 1);
    add_sample(&b, 0, stack_of(&b, "main@1 walk@5 other@20 walk@5>walk@7"), 2);
    add_sample(&b, 0, stack_of(&b, "main@1 walk@6>peek@30"), 4);
    add_sample(&b, 0, stack_of(&b, "main@2 other@20"), 8);
    assert_lines(&b, "function=walk", "5=:0/3 6=:0/5 7=:3/3 ");
    assert_lines(&b, "function=walk&no-inline=1", "5=:2/3 6=:4/5 7=:1/1 ");
    assert_lines(&b, "function=walk&drop=other", "5=:0/1 6=:0/5 7=:1/1 ");
    assert_lines(&b, "", "20=:8/10 ");
    json_auto_t *reply = ask(annotate_reply, &b, "function=walk");
    assert_int_equal(number_in(json_object_get(reply, "function"), "total_weight"), 7);
    assert_refused(annotate_reply, &b, "function=absent", "absent");
    assert_refused(annotate_reply, &b, "syntax=gnu", "intel");
}

static void text_and_hits_merge(void **state)
{
    (void)state;
    FIXTURE(b, 0);
    add_sample(&b, 0, stack_of(&b, "work@2"), 1);
    add_sample(&b, 0, stack_of(&b, "work@7"), 2);
    add_sample(&b, 0, stack_of(&b, "work@12"), 4);
    struct source_text row = { builder_string(&b, "app.c"), 0, 5,
                               builder_string(&b, "a\r\n\n\xff") };
    assert_true(vec_push(&b.profile->sources, row));
    assert_lines(&b, "", "2=:1/1 5=a:0/0 6=:0/0 7=\xef\xbf\xbd:2/2 12=:4/4 ");
}

static void a_deep_stack_and_an_empty_profile(void **state)
{
    (void)state;
    FIXTURE(b, 0);
    assert_lines(&b, "", "");
    stack_id stack = 0;
    for (int depth = 0; depth < 30000; depth++)
        add_sample(&b, 0, stack = call(&b, stack, "walk@5"), 1);
    assert_lines(&b, "", "5=:30000/30000 ");
}

/* Each instruction as "TEXT" and, for a branch, " (call|jump [*]TARGET)". */
static void assert_listing(uint32_t machine, enum syntax syntax, const char *bytes, size_t size,
                           const char *expected)
{
#ifndef HEARTH_HAVE_ZYDIS
    if (machine != MACHINE_AARCH64)
        skip();
#endif
#ifndef HEARTH_HAVE_CAPSTONE
    if (machine == MACHINE_AARCH64)
        skip();
#endif
    SCOPED(listing_free) struct listing listing = { 0 };
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct machine_code code = { machine, 0x1000, (const uint8_t *)bytes, size };
    assert_true(disassemble(&listing, &code, syntax));
    vec_each(each, &listing.instructions) {
        buffer_add_text(&text, syntax == SYNTAX_NO_TEXT ? "" : listing_text(&listing, each));
        if (each->branch)
            buffer_printf(&text, " (%s %s%x)", each->branch == BRANCH_CALL ? "call" : "jump",
                          each->target_is_slot ? "*" : "", (unsigned)each->target);
        buffer_add_text(&text, ";");
    }
    assert_string_equal(buffer_text(&text), expected);
}

static void x86_branches_avx512_and_stray_bytes(void **state)
{
    (void)state;
    static const char code[] = "\x62\xf1\x74\x48\x58\xc2\x75\xf8\xe8\x10\0\0\0\xff\x15\x20\0\0\0"
                               "\xff\xe0\x06\xe8";
    assert_listing(MACHINE_X86_64, SYNTAX_INTEL, code, sizeof code - 1,
                   "vaddps zmm0, zmm1, zmm2;jne 0x1000 (jump 1000);call 0x101d (call 101d);"
                   "call [rip+0x20] (call *1033);jmp rax (jump 0);.byte 0x06;.byte 0xe8;");
    assert_listing(
        MACHINE_X86_64, SYNTAX_ATT, "\xc5\xfb\x10\x00\xff\x50\x08\xff\xe0\x48\x83\x38\x01", 13,
        "vmovsd (%rax), %xmm0;call *0x8(%rax) (call 0);jmp *%rax (jump 0);cmpq $0x1, (%rax);");
    assert_listing(MACHINE_X86_64, SYNTAX_ATT, "\x7f\xfe\x0f\x94\xc0\x0f\x43\xc1", 8,
                   "jg 0x1000 (jump 1000);sete %al;cmovae %ecx, %eax;");
    assert_listing(MACHINE_X86_64, SYNTAX_NO_TEXT, code, sizeof code - 1,
                   "; (jump 1000); (call 101d); (call *1033); (jump 0);;;");
}

static void aarch64_branches_and_stray_bytes(void **state)
{
    (void)state;
    static const char code[] =
        "\x20\x00\x02\x8b\xff\xff\xff\x97\x41\x00\x00\x54\xa0\xff\xff\xb4"
        "\x41\x00\x18\x37\x00\x01\x3f\xd6\xc0\x03\x5f\xd6\xff\xff\xff\xff\x01";
    assert_listing(MACHINE_AARCH64, SYNTAX_ATT, code, sizeof code - 1,
                   "add x0, x1, x2;bl #0x1000 (call 1000);b.ne #0x1010 (jump 1010);"
                   "cbz x0, #0x1000 (jump 1000);tbnz w1, #3, #0x1018 (jump 1018);blr x8 (call 0);"
                   "ret;.inst 0xffffffff;.byte 0x01;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_counts_once_on_each_line),
        cmocka_unit_test(text_and_hits_merge),
        cmocka_unit_test(a_deep_stack_and_an_empty_profile),
        cmocka_unit_test(x86_branches_avx512_and_stray_bytes),
        cmocka_unit_test(aarch64_branches_and_stray_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
