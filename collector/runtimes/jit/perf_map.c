#include "collector/runtimes/jit/perf_map.h"

#include "core/base/cursor.h"

#include <ctype.h>

enum { MAX_LINE_LENGTH = 1 << 20 };

/* Reads a number and the spaces after it. */
static uint64_t take_hex(struct cursor *in)
{
    if (cursor_left(in) > 2 && memcmp(in->data + in->pos, "0x", 2) == 0)
        in->pos += 2;
    uint64_t value = 0;
    size_t digits = 0;
    int next = cursor_u8(in);
    for (; isxdigit(next); next = cursor_u8(in), digits++)
        value = value << 4 | (uint64_t)(isdigit(next) ? next - '0' : tolower(next) - 'a' + 10);
    in->overrun |= digits == 0 || digits > 16 || !isblank(next);
    while (cursor_left(in) && isblank(in->data[in->pos]))
        in->pos++;
    return value;
}

static bool parse_line(struct jit_parser *parser, struct cursor line)
{
    struct jit_symbol symbol = { .time = parser->earliest };
    symbol.start = take_hex(&line);
    symbol.size = take_hex(&line);
    size_t length = cursor_left(&line);
    if (line.overrun || memchr(line.data, 0, line.size))
        return false;
    symbol.name =
        length ? jit_table_text(&parser->table, line.data + line.pos, length) : MAP_ABSENT;
    return jit_table_add(&parser->table, symbol);
}

static size_t parse(struct jit_parser *parser, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (used < size) {
        const uint8_t *end = memchr(bytes + used, '\n', size - used);
        if (!end)
            break;
        size_t length = (size_t)(end - bytes) - used;
        if (length && !parse_line(parser, cursor_over(bytes + used, length)))
            jit_parser_fail(parser, "it has lines that are not START SIZE NAME", false);
        used += length + 1;
    }
    if (size - used > MAX_LINE_LENGTH)
        jit_parser_fail(parser, "it is not made of lines", true);
    jit_parser_check_capacity(parser);
    return used;
}

const struct jit_format perf_map_format = { .parse = parse, .max_delay_ns = UINT64_MAX };
