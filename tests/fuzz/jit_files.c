/* A perf map or a jitdump that arrives in two pieces, and the names and lines in it. */
#include "collector/symbols/jit_formats.h"
#include "collector/symbols/jit_names.h"
#include "tests/fuzz/fuzz.h"

static void use_pieces(const struct jit_table *table)
{
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { profile };
    vec_each(piece, &table->pieces) {
        uint64_t last = piece->start + piece->size - 1;
        const struct jit_piece *found = jit_table_find(table, last, piece->time, 0);
        if (!profile || !found || found->name == MAP_ABSENT)
            continue;
        jit_name_frame(&builder, 0, jit_table_string(table, found->name));
        const struct jit_line *line = jit_table_line(table, found, last);
        if (line)
            jit_file_name(&builder, jit_table_string(table, line->file));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t (*const parsers[])(struct jit_parser *, const uint8_t *, size_t) = { jit_parse_map,
                                                                                jit_parse_dump };
    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        SCOPED(jit_parser_free)
        struct jit_parser parser = { .clock = { 1000, UINT64_C(1) << 60, 0.5 } };
        size_t used = parsers[i](&parser, data, size / 2);
        if (used > size / 2 || parsers[i](&parser, data + used, size - used) > size - used)
            abort();
        use_pieces(&parser.table);
    }
    return 0;
}
