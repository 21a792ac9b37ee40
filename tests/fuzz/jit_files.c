/* A perf map or a jitdump that arrives in two parts, and the names and lines in it. */
#include "collector/runtimes/jit/jitdump.h"
#include "collector/runtimes/jit/perf_map.h"
#include "core/profile/naming.h"
#include "tests/fuzz/fuzz.h"

static void use_symbols(const struct jit_table *table)
{
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { profile };
    vec_each(symbol, &table->symbols) {
        uint64_t last = symbol->start + symbol->size - 1;
        const struct jit_symbol *found = jit_table_find(table, last, symbol->time, 0);
        if (!profile || !found || found->name == MAP_ABSENT)
            continue;
        frame_of_jit_name(&builder, 0, jit_table_string(table, found->name));
        const struct jit_line *line = jit_table_line(table, found, last);
        if (line)
            jit_source_path(&builder, jit_table_string(table, line->file));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct jit_format *const formats[] = { &perf_map_format, &jitdump_format };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        SCOPED(jit_parser_free)
        struct jit_parser parser = { .clock = { 1000, UINT64_C(1) << 60, 0.5 } };
        size_t used = formats[i]->parse(&parser, data, size / 2);
        if (used > size / 2 || formats[i]->parse(&parser, data + used, size - used) > size - used)
            abort();
        use_symbols(&parser.table);
    }
    return 0;
}
