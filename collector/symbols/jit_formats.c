#include "collector/symbols/jit_formats.h"

#include "collector/symbols/jit_names.h"
#include "core/base/cursor.h"

#include <ctype.h>

enum {
    LONGEST_LINE = 1 << 20,
    LARGEST_RECORD = 32 << 20,
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER_SIZE = 40,
    DUMP_COUNTS_TICKS = 1,
    RECORD_HEADER_SIZE = 16,
    /* V8 adds this to the address of each line, for the ELF header that perf puts before code. */
    V8_LINE_BIAS = 0x40,
};

enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };

void jit_parser_free(struct jit_parser *parser)
{
    jit_table_free(&parser->table);
    buffer_free(&parser->debug_record);
    map_free(&parser->piece_by_code_index);
}

static void note_fault(struct jit_parser *parser, const char *fault, bool lost)
{
    parser->fault = parser->fault ? parser->fault : fault;
    parser->lost |= lost;
}

static void check_room(struct jit_parser *parser)
{
    if (parser->table.full)
        note_fault(parser, "it names more code than hearth keeps", true);
}

/* A number and the spaces after it. */
static uint64_t take_hex(struct cursor *in)
{
    if (cursor_left(in) > 2 && memcmp(in->data + in->pos, "0x", 2) == 0)
        in->pos += 2;
    uint64_t value = 0;
    size_t digits = 0;
    int next;
    for (; isxdigit(next = cursor_u8(in)); digits++)
        value = value << 4 | (uint64_t)(isdigit(next) ? next - '0' : tolower(next) - 'a' + 10);
    in->overrun |= digits == 0 || digits > 16 || !isblank(next);
    while (cursor_left(in) && isblank(in->data[in->pos]))
        in->pos++;
    return value;
}

/* "START SIZE NAME" */
static bool parse_line(struct jit_parser *parser, struct cursor line)
{
    struct jit_piece piece = { .time = parser->earliest };
    piece.start = take_hex(&line);
    piece.size = take_hex(&line);
    size_t length = cursor_left(&line);
    if (line.overrun || memchr(line.data, 0, line.size))
        return false;
    piece.name = length ? jit_table_text(&parser->table, line.data + line.pos, length) : MAP_ABSENT;
    return jit_table_add(&parser->table, piece);
}

size_t jit_parse_map(struct jit_parser *parser, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    for (const uint8_t *end; used < size && (end = memchr(bytes + used, '\n', size - used));) {
        size_t length = (size_t)(end - bytes) - used;
        if (length && !parse_line(parser, cursor_over(bytes + used, length)))
            note_fault(parser, "it has lines that are not START SIZE NAME", false);
        used += length + 1;
    }
    if (size - used > LONGEST_LINE)
        note_fault(parser, "it is not made of lines", true);
    check_room(parser);
    return used;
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

static bool attach_lines(struct jit_parser *parser, struct jit_piece *piece, uint64_t bias)
{
    struct jit_table *table = &parser->table;
    struct cursor in = cursor_over(parser->debug_record.data, parser->debug_record.size);
    if (in.size == 0 || cursor_u64(&in) != piece->start)
        return true;
    parser->debug_record.size = 0;
    piece->first_line = (uint32_t)table->lines.count;
    uint32_t file = MAP_ABSENT;
    for (uint64_t left = cursor_u64(&in); left && !in.overrun; left--) {
        uint64_t offset = cursor_u64(&in) - bias - piece->start;
        uint32_t line = cursor_u32(&in);
        cursor_u32(&in); /* the column or discriminator */
        const char *name = cursor_string(&in);
        if (strcmp(name, "\xff") != 0) /* which repeats the last */
            file = jit_table_text(table, name, strlen(name));
        if (file != MAP_ABSENT && offset < piece->size)
            jit_table_add_line(table, (struct jit_line){ offset, file, line });
    }
    piece->line_count = in.overrun ? 0 : (uint32_t)table->lines.count - piece->first_line;
    return !in.overrun;
}

static bool add_indexed(struct jit_parser *parser, struct jit_piece piece, uint64_t code_index)
{
    size_t index = parser->table.pieces.count;
    if (!jit_table_add(&parser->table, piece))
        return false;
    if (parser->table.pieces.count > index)
        parser->table.full |= !map_put(&parser->piece_by_code_index, code_index, (uint32_t)index);
    return true;
}

static bool parse_load(struct jit_parser *parser, struct cursor *in, uint64_t time)
{
    struct jit_piece piece = { .time = time };
    cursor_bytes(in, 16); /* pid, tid and a second copy of the address */
    piece.start = cursor_u64(in);
    piece.size = cursor_u64(in);
    uint64_t code_index = cursor_u64(in);
    const char *name = cursor_string(in);
    if (in->overrun)
        return false;
    piece.name = jit_table_text(&parser->table, name, strlen(name));
    if (!attach_lines(parser, &piece, jit_name_is_javascript(name) ? V8_LINE_BIAS : 0))
        note_fault(parser, "it has a damaged table of lines", false);
    return add_indexed(parser, piece, code_index);
}

static bool parse_move(struct jit_parser *parser, struct cursor *in, uint64_t time)
{
    cursor_bytes(in, 16);
    uint64_t from = cursor_u64(in), to = cursor_u64(in), size = cursor_u64(in);
    uint64_t code_index = cursor_u64(in);
    uint32_t index = map_get(&parser->piece_by_code_index, code_index);
    struct jit_piece moved = { .name = MAP_ABSENT };
    if (index != MAP_ABSENT)
        moved = parser->table.pieces.items[index];
    moved.start = to;
    moved.size = size;
    moved.time = time;
    return !in->overrun &&
           jit_table_add(&parser->table, (struct jit_piece){ from, size, time, MAP_ABSENT }) &&
           add_indexed(parser, moved, code_index);
}

/* Each of these gives the bytes that it took: 0 if it must wait for more, or on a fault. */
static size_t parse_header(struct jit_parser *parser, struct cursor in)
{
    uint32_t magic = cursor_u32(&in);
    cursor_u32(&in); /* the version */
    uint32_t size = cursor_u32(&in);
    cursor_seek(&in, DUMP_HEADER_SIZE - sizeof(uint64_t));
    uint64_t flags = cursor_u64(&in);
    if (!in.overrun && (magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE || size > LARGEST_RECORD))
        note_fault(parser, "it is not a jitdump file", true);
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
    bool sound = size >= RECORD_HEADER_SIZE && size <= LARGEST_RECORD;
    if (in.overrun || (sound && size > in.size))
        return 0;
    struct cursor body = cursor_slice(&in, sound ? size - RECORD_HEADER_SIZE : 0);
    if (sound && kind == CODE_LOAD) {
        sound = parse_load(parser, &body, time);
    } else if (sound && kind == CODE_MOVE) {
        sound = parse_move(parser, &body, time);
    } else if (sound && kind == CODE_DEBUG_INFO) {
        parser->debug_record.size = 0;
        buffer_add(&parser->debug_record, body.data, body.size);
    }
    if (!sound)
        note_fault(parser, "it has a damaged record", true);
    return sound ? size : 0;
}

size_t jit_parse_dump(struct jit_parser *parser, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    for (size_t step = 1; step && used < size && !parser->lost; used += step)
        step = (parser->past_header ? parse_record
                                    : parse_header)(parser, cursor_over(bytes + used, size - used));
    check_room(parser);
    return used;
}
