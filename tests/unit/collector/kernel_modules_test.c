#include "tests/unit/unit.h"

#include "collector/modules/kernel_code.h"
#include "collector/symbols/kernel_symbols.h"

#include <stdio.h>

/* Modules come unsorted and after the kernel, as in the real file. */
static const char kallsyms[] = "ffffffff81000000 T start_kernel\n"
                               "ffffffff81000100 t helper\n"
                               "ffffffff81000200 T _etext\n"
                               "ffffffff82000000 D jiffies\n"
                               "ffffffffc0002000 t xfs_write\t[xfs]\n"
                               "ffffffffc0000100 t helper\t[ext4]\n"
                               "ffffffffc0000000 T ext4_read\t[ext4]\n"
                               "ffffffffc0002100 d xfs_table\t[xfs]\n"
                               "ffffffffc0008000 t bpf_prog_6deef7357e7b4530_filter\t[bpf]\n";
static const char modules[] = "xfs 4096 1 - Live 0xffffffffc0002000\n"
                              "ext4 4096 2 - Live 0xffffffffc0000000 (E)\n";

static void assert_found(const struct kernel_symbols *table, uint64_t address, const char *module,
                         const char *name)
{
    const struct kernel_symbol *symbol = kernel_symbols_find(table, address);
    const struct interned *names = table->names.entries.items;
    assert_non_null(symbol);
    assert_string_equal(names[table->modules.items[symbol->module].name].bytes, module);
    assert_string_equal(names[symbol->name].bytes, name);
}

TEST(a_function_belongs_to_its_module)
{
    SCOPED(kernel_symbols_free) struct kernel_symbols table = { 0 };
    assert_true(kernel_symbols_parse(&table, kallsyms, modules));
    assert_found(&table, 0xffffffff810001ff, "[kernel.kallsyms]", "helper");
    assert_found(&table, 0xffffffffc00000ff, "[ext4]", "ext4_read");
    assert_found(&table, 0xffffffffc0000100, "[ext4]", "helper");
    assert_found(&table, 0xffffffffc0002010, "[xfs]", "xfs_write");
    assert_found(&table, 0xffffffffc0008010, "[bpf]", "bpf_prog_6deef7357e7b4530_filter");
}

TEST(an_address_past_a_modules_code_has_no_name)
{
    SCOPED(kernel_symbols_free) struct kernel_symbols table = { 0 };
    assert_true(kernel_symbols_parse(&table, kallsyms, modules));
    assert_null(kernel_symbols_find(&table, 0xffffffff81000200));
    assert_null(kernel_symbols_find(&table, 0xffffffffc0001000));
    assert_null(kernel_symbols_find(&table, 0xffffffffc0002100));
    assert_null(kernel_symbols_find(&table, 0xffffffffc1000000));
}

TEST(a_file_is_read_whole_across_its_pieces)
{
    enum { FUNCTIONS = 5000, SIZE = 64 };
    FILE *file = tmpfile();
    assert_non_null(file);
    for (unsigned i = 0; i < FUNCTIONS; i++)
        fprintf(file, "ffffffff81%06x t function_%u\n", i * SIZE, i);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    SCOPED(kernel_symbols_free) struct kernel_symbols table = { 0 };
    assert_true(kernel_symbols_read(&table, fileno(file), ""));
    fclose(file);
    for (uint64_t i = 0; i < FUNCTIONS; i++) {
        char name[32];
        snprintf(name, sizeof name, "function_%u", (unsigned)i);
        assert_found(&table, 0xffffffff81000000 + i * SIZE, "[kernel.kallsyms]", name);
    }
}

TEST(statics_of_one_name_are_two_functions)
{
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    struct host host = { .ops = &(struct host_ops){ 0 } };
    SCOPED(kernel_code_free) struct kernel_code kernel = { .host = &host };
    assert_true(kernel_symbols_parse(&kernel.symbols,
                                     "ffffffff81000000 T schedule\n"
                                     "ffffffff81000100 t c_show\n"
                                     "ffffffff81000200 t c_show\n"
                                     "ffffffff81000600 t schedule.cold\n"
                                     "ffffffff81000700 T _etext\n",
                                     ""));
#define FUNCTION(offset)       \
    profile_physical_function( \
        profile, kernel_code_location(&kernel, &builder, 0xffffffff81000000 + (offset)))
    assert_int_equal(FUNCTION(0x10), FUNCTION(0x610));
    assert_int_equal(FUNCTION(0x110), FUNCTION(0x120));
    function_id second = FUNCTION(0x210);
    assert_int_not_equal(FUNCTION(0x110), second);
    assert_string_equal(profile_string(profile, profile->functions.items[second].defined_at),
                        "0x200");
    const char line[] = "[<0>] c_show+0x20/0x400";
    location_id printed = kernel_code_printed_location(&kernel, &builder, line, strlen(line));
    assert_int_equal(profile_physical_function(profile, printed), second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statics_of_one_name_are_two_functions),
        cmocka_unit_test(a_function_belongs_to_its_module),
        cmocka_unit_test(an_address_past_a_modules_code_has_no_name),
        cmocka_unit_test(a_file_is_read_whole_across_its_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
