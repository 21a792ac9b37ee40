#include "collector/runtimes/jit/jitdump.h"

#include "core/base/cursor.h"
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

enum {
    MAX_RECORD_SIZE = 32 << 20,
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER_SIZE = 40,
    DUMP_COUNTS_TICKS = 1,
    RECORD_HEADER_SIZE = 16,
    /* V8 adds this to the address of each line, for the ELF header that perf puts before code. */
    V8_LINE_BIAS = 0x40,
};

enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };

bool is_jitdump_path(const char *path)
{
    const char *pid = after_prefix(path_basename(path), "jit-");
    size_t digits = pid ? strspn(pid, "0123456789") : 0;
    return digits && strcmp(pid + digits, ".dump") == 0;
}

static uint64_t record_time(const struct jit_parser *parser, uint64_t stamp)
{
    const struct jit_clock *clock = &parser->clock;
    if (!parser->counts_ticks)
        return stamp && stamp <= clock->ns ? stamp : parser->earliest;
    if (stamp > clock->ticks || clock->ns_per_tick <= 0)
        return parser->earliest;
    double age = (double)(clock->ticks - stamp) * clock->ns_per_tick;
    return age < (double)clock->ns ? clock->ns - (uint64_t)age : 0;
}

static bool attach_lines(struct jit_parser *parser, struct jit_symbol *symbol, uint64_t bias)
{
    struct jit_table *table = &parser->table;
    struct cursor in = cursor_over(parser->debug_record.data, parser->debug_record.size);
    if (in.size == 0 || cursor_u64(&in) != symbol->start)
        return true;
    parser->debug_record.size = 0;
    symbol->first_line = (uint32_t)table->lines.count;
    uint32_t file = MAP_ABSENT;
    for (uint64_t left = cursor_u64(&in); left && !in.overrun; left--) {
        uint64_t offset = cursor_u64(&in) - bias - symbol->start;
        uint32_t line = cursor_u32(&in);
        cursor_u32(&in); /* the column or discriminator */
        const char *name = cursor_string(&in);
        if (strcmp(name, "\xff") != 0) /* That name means "the same file". */
            file = jit_table_text(table, name, strlen(name));
        if (file != MAP_ABSENT && offset < symbol->size)
            jit_table_add_line(table, (struct jit_line){ offset, file, line });
    }
    symbol->line_count = in.overrun ? 0 : (uint32_t)table->lines.count - symbol->first_line;
    return !in.overrun;
}

static bool add_indexed(struct jit_parser *parser, struct jit_symbol symbol, uint64_t code_index)
{
    size_t index = parser->table.symbols.count;
    if (!jit_table_add(&parser->table, symbol))
        return false;
    if (parser->table.symbols.count > index)
        parser->table.full |= !map_put(&parser->symbol_by_code_index, code_index, (uint32_t)index);
    return true;
}

static bool parse_load(struct jit_parser *parser, struct cursor *in, uint64_t time)
{
    struct jit_symbol symbol = { .time = time };
    cursor_bytes(in, 16); /* pid, tid and a second copy of the address */
    symbol.start = cursor_u64(in);
    symbol.size = cursor_u64(in);
    uint64_t code_index = cursor_u64(in);
    const char *name = cursor_string(in);
    if (in->overrun)
        return false;
    symbol.name = jit_table_text(&parser->table, name, strlen(name));
    if (!attach_lines(parser, &symbol,
                      runtime_info_of_jit_name(name) == &node_info ? V8_LINE_BIAS : 0))
        jit_parser_fail(parser, "it has a damaged table of lines", false);
    return add_indexed(parser, symbol, code_index);
}

static bool parse_move(struct jit_parser *parser, struct cursor *in, uint64_t time)
{
    cursor_bytes(in, 16);
    uint64_t from = cursor_u64(in), to = cursor_u64(in), size = cursor_u64(in);
    uint64_t code_index = cursor_u64(in);
    uint32_t index = map_get(&parser->symbol_by_code_index, code_index);
    struct jit_symbol moved = { .name = MAP_ABSENT };
    if (index != MAP_ABSENT)
        moved = parser->table.symbols.items[index];
    moved.start = to;
    moved.size = size;
    moved.time = time;
    return !in->overrun &&
           jit_table_add(&parser->table, (struct jit_symbol){ from, size, time, MAP_ABSENT }) &&
           add_indexed(parser, moved, code_index);
}

/* These two return how many bytes they used: 0 if they need more, or if the file is damaged. */
static size_t parse_header(struct jit_parser *parser, struct cursor in)
{
    uint32_t magic = cursor_u32(&in);
    cursor_u32(&in); /* the version */
    uint32_t size = cursor_u32(&in);
    cursor_seek(&in, DUMP_HEADER_SIZE - sizeof(uint64_t));
    uint64_t flags = cursor_u64(&in);
    if (!in.overrun && (magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE || size > MAX_RECORD_SIZE))
        jit_parser_fail(parser, "it is not a jitdump file", true);
    if (in.overrun || parser->lost || size > in.size)
        return 0;
    parser->past_header = true;
    parser->counts_ticks = flags & DUMP_COUNTS_TICKS;
    return size;
}

static size_t parse_record(struct jit_parser *parser, struct cursor in)
{
    uint32_t kind = cursor_u32(&in), size = cursor_u32(&in);
    uint64_t time = record_time(parser, cursor_u64(&in));
    bool is_valid = size >= RECORD_HEADER_SIZE && size <= MAX_RECORD_SIZE;
    if (in.overrun || (is_valid && size > in.size))
        return 0;
    struct cursor body = cursor_slice(&in, is_valid ? size - RECORD_HEADER_SIZE : 0);
    if (is_valid && kind == CODE_LOAD) {
        is_valid = parse_load(parser, &body, time);
    } else if (is_valid && kind == CODE_MOVE) {
        is_valid = parse_move(parser, &body, time);
    } else if (is_valid && kind == CODE_DEBUG_INFO) {
        parser->debug_record.size = 0;
        buffer_add(&parser->debug_record, body.data, body.size);
    }
    if (!is_valid)
        jit_parser_fail(parser, "it has a damaged record", true);
    return is_valid ? size : 0;
}

static size_t parse(struct jit_parser *parser, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (used < size && !parser->lost) {
        struct cursor in = cursor_over(bytes + used, size - used);
        size_t step = parser->past_header ? parse_record(parser, in) : parse_header(parser, in);
        if (!step)
            break;
        used += step;
    }
    jit_parser_check_capacity(parser);
    return used;
}

/* A JVM reports new code to its agents from another thread, some time after the code first runs. */
const struct jit_format jitdump_format = { .parse = parse,
                                           .has_times = true,
                                           .max_delay_ns = NS_PER_SECOND };
