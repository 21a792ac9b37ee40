#include "tests/unit/unit.h"

#include "collector/runtimes/jit/jitdump.h"
#include "collector/runtimes/jit/perf_map.h"
#include "collector/runtimes/runtime.h"
#include "core/profile/naming.h"

TEST(names_are_simplified)
{
    static const struct {
        const char *text, *name, *file;
        uint32_t line;
    } cases[] = {
        { "JS:*parse /my app/a.js:12:3", "parse", "/my app/a.js", 12 },
        { "LazyCompile:~get size node:internal/x:7:1", "get size", "node:internal/x", 7 },
        { "JS:^ file:///my%20app/b.mjs:4:9", "(anonymous b.mjs:4)", "/my app/b.mjs", 4 },
        { "JS:o*hot /a.js:1:13", "hot", "/a.js", 1 },
        { "JS:o+ /a.js:1:1", "(anonymous a.js:1)", "/a.js", 1 },
        { "JS:+'o /a.js:3:11", "o", "/a.js", 3 },
        { "JS:open /a.js:3:11", "open", "/a.js", 3 },
        { "instance float64[] [p] Shop.Cart`1[System.__Canon]::Price(float64[])[QuickJitted]",
          "Shop.Cart`1[System.__Canon]::Price", "", 0 },
        { "stub CreateHelper<DynamicHelper>", "stub CreateHelper<DynamicHelper>", "", 0 },
        { "JS:fib-turbofan", "fib", "", 0 },
        { "BytecodeHandler:Add", "Builtins_AddHandler", "", 0 },
        { "RegExp:a b(c)", "RegExp:a b(c)", "", 0 },
        { "py::Cart.total:/srv/cart.py", "Cart.total", "/srv/cart.py", 0 },
        { "int a.b.Cart.total(long, a.b.Item[])", "a.b.Cart.total", "", 0 },
        { "La/b/Cart;total(J)I", "a.b.Cart.total", "", 0 },
        { "La/b/Cart;::total", "a.b.Cart.total", "", 0 },
        { "Function::Call", "Function::Call", "", 0 },
        { "StubRoutines (1)", "StubRoutines (1)", "", 0 },
    };
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct frame frame = frame_of_jit_name(&builder, 0, cases[i].text);
        assert_string_equal(profile_string(profile, profile->functions.items[frame.function].name),
                            cases[i].name);
        assert_string_equal(profile_string(profile, frame.file), cases[i].file);
        assert_int_equal(frame.declaration_line, cases[i].line);
    }
#define FUNCTION(text) frame_of_jit_name(&builder, 0, text).function
    assert_int_equal(FUNCTION("JS:~f /a.js:1:2"), FUNCTION("JS:*f /a.js:1:2"));
    assert_int_not_equal(FUNCTION("JS:*f /a.js:1:2"), FUNCTION("JS:*f /b.js:1:2"));
    assert_int_equal(FUNCTION("JS:^f /a.js:1:2"), FUNCTION("JS:o*f /a.js:1:2"));
    assert_int_equal(FUNCTION("void [p] A::F(int32)[PreJIT]"), FUNCTION("void [p] A::F(int32)"));
    assert_int_equal(FUNCTION("void [p] A::F()[InstrumentedTier]"),
                     FUNCTION("void [p] A::F()[OptimizedTier1OSR]"));
    assert_int_not_equal(FUNCTION("void [p] A::F(int32)"), FUNCTION("void [p] A::F(int64)"));
    assert_int_not_equal(FUNCTION("int A.f(int)"), FUNCTION("int A.f(long)"));
}

TEST(runtimes_are_detected_by_files_and_names)
{
    assert_ptr_equal(runtime_of_file("/usr/lib/libnode.so.108")->info, &node_info);
    assert_ptr_equal(runtime_of_file("/usr/bin/nodejs")->info, &node_info);
    assert_ptr_equal(runtime_of_file("/usr/bin/node_exporter"), &unknown_runtime);
    assert_ptr_equal(runtime_of_file("/usr/lib/libpython3.13t.so.1.0")->info, &python_info);
    assert_ptr_equal(runtime_of_file("/usr/bin/python3.11")->info, &python_info);
    assert_ptr_equal(runtime_of_file("/app/venv/bin/python")->info, &python_info);
    assert_ptr_equal(runtime_of_file("/usr/bin/python3-config"), &unknown_runtime);
    assert_ptr_equal(runtime_of_file("/opt/dotnet/8.0.1/libcoreclr.so")->info, &dotnet_info);
    assert_ptr_equal(runtime_of_file("/opt/jdk/libjvm.so (deleted)")->info, &jvm_info);
    assert_ptr_equal(runtime_of_jit_name("Builtin:Abort")->info, &node_info);
    assert_ptr_equal(runtime_of_jit_name("py::main:<string>")->info, &python_info);
    assert_ptr_equal(runtime_of_jit_name("Script::Run"), &unknown_runtime);
    assert_ptr_equal(runtime_of_jit_name("py::detail::cast"), &unknown_runtime);
    assert_true(is_jitdump_path("/tmp/jit-1472.dump"));
    assert_false(is_jitdump_path("/tmp/jit-12.dump.bak"));
}

static const char *name_at(const struct jit_parser *parser, uint64_t address, uint64_t time)
{
    const struct jit_symbol *symbol = jit_table_find(&parser->table, address, time, 0);
    return symbol ? jit_table_string(&parser->table, symbol->name) : "";
}

static size_t parse_map(struct jit_parser *parser, const char *text, uint64_t time)
{
    parser->earliest = time;
    return perf_map_format.parse(parser, (const uint8_t *)text, strlen(text));
}

TEST(a_map_names_the_code_at_each_time)
{
    SCOPED(jit_parser_free) struct jit_parser parser = { 0 };
    assert_int_equal(parse_map(&parser, "0x10000 0x90000 big\n107f0 20 sm", 10), 20);
    parse_map(&parser, "107f0 20 small\n", 20);
    assert_string_equal(name_at(&parser, 0x10805, 15), "big");
    assert_string_equal(name_at(&parser, 0x10805, 25), "small");
    assert_string_equal(name_at(&parser, 0x10810, 25), "big");
    assert_string_equal(name_at(&parser, 0xa0000, 25), "");
    assert_null(parser.fault);
    parse_map(&parser, "ffffffffffffffff 10 wraps\n", 30);
    assert_non_null(parser.fault);
}

static void add_words(struct buffer *out, const uint64_t *words, size_t size)
{
    for (size_t i = 0; i < size / sizeof *words; i++) {
        buffer_add_u32(out, (uint32_t)words[i]);
        buffer_add_u32(out, (uint32_t)(words[i] >> 32));
    }
}

/* Code named "f", with one line, is loaded at time 10 and moved at time 20. */
static struct buffer small_dump(void)
{
    const uint64_t header[] = { pair_key(1, 0x4a695444), 40, 0, 0, 0 };
    const uint64_t lines[] = { pair_key(56, 2), 10, 0x1000, 1, 0x1004, 77, 's' };
    const uint64_t load[] = { pair_key(64, 0), 10, 0, 0x1000, 0x1000, 0x20, 5, 'f' };
    const uint64_t move[] = { pair_key(64, 1), 20, 0, 0, 0x1000, 0x2000, 0x20, 5 };
    struct buffer dump = { 0 };
    add_words(&dump, header, sizeof header);
    add_words(&dump, lines, sizeof lines);
    add_words(&dump, load, sizeof load);
    add_words(&dump, move, sizeof move);
    return dump;
}

TEST(moved_code_keeps_its_name_and_lines)
{
    SCOPED(buffer_free) struct buffer dump = small_dump();
    SCOPED(jit_parser_free) struct jit_parser parser = { .clock.ns = 100 };
    assert_int_equal(jitdump_format.parse(&parser, dump.data, dump.size), dump.size);
    assert_string_equal(name_at(&parser, 0x1008, 15), "f");
    assert_string_equal(name_at(&parser, 0x1008, 25), "");
    const struct jit_symbol *moved = jit_table_find(&parser.table, 0x2008, 25, 0);
    assert_int_equal(jit_table_line(&parser.table, moved, 0x2008)->line, 77);
    assert_null(jit_table_line(&parser.table, moved, 0x2001));
}

TEST(a_dump_survives_any_truncation_and_any_bad_byte)
{
    SCOPED(buffer_free) struct buffer dump = small_dump();
    for (size_t at = 0; at < dump.size; at++) {
        SCOPED(jit_parser_free) struct jit_parser cut = { .clock.ns = 100 };
        size_t used = jitdump_format.parse(&cut, dump.data, at);
        assert_int_equal(used + jitdump_format.parse(&cut, dump.data + used, dump.size - used),
                         dump.size);
        assert_string_equal(name_at(&cut, 0x2008, 25), "f");

        SCOPED(jit_parser_free) struct jit_parser damaged = { .clock.ns = 100 };
        dump.data[at] ^= 0xff;
        assert_true(jitdump_format.parse(&damaged, dump.data, dump.size) <= dump.size);
        assert_true(at >= 4 || damaged.lost);
        dump.data[at] ^= 0xff;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_simplified),
        cmocka_unit_test(runtimes_are_detected_by_files_and_names),
        cmocka_unit_test(a_map_names_the_code_at_each_time),
        cmocka_unit_test(moved_code_keeps_its_name_and_lines),
        cmocka_unit_test(a_dump_survives_any_truncation_and_any_bad_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
