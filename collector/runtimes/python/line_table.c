#include "collector/runtimes/python/line_table.h"

#include "collector/runtimes/python/layout.h"

/* Each pair is the distance to the start of the next line, and the change of line there. */
static int64_t line_from_starts(struct cursor *table, int64_t line, uint32_t offset)
{
    for (uint64_t start = 0; cursor_left(table);) {
        start += cursor_u8(table);
        if (start > offset)
            break;
        line += (int8_t)cursor_u8(table);
    }
    return line;
}

/* Each pair is the length of a range, and the change of line at its start. */
static int64_t line_from_ranges(struct cursor *table, int64_t line, uint32_t offset)
{
    for (uint64_t end = 0; end <= offset && !table->overrun;) {
        end += cursor_u8(table);
        int64_t change = (int64_t)(int8_t)cursor_u8(table);
        line += change == INT8_MIN ? 0 : change;
    }
    return line;
}

/* It has six bits in each byte, and its sign in the lowest. */
static int64_t read_signed(struct cursor *table)
{
    enum { BITS = 6, MORE = 1 << BITS, MAX_SHIFT = 30 };
    uint64_t value = 0;
    uint8_t byte = MORE;
    for (unsigned shift = 0; byte & MORE && shift <= MAX_SHIFT; shift += BITS) {
        byte = cursor_u8(table);
        value |= (uint64_t)(byte % MORE) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has the high bit. It holds the entry's form, and how many
 * instructions it covers. The other bytes are mostly columns. */
static int64_t line_from_locations(struct cursor *table, int64_t line, uint32_t offset)
{
    enum { FIRST_BYTE = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    for (uint64_t end = 0; end <= offset && !table->overrun;) {
        uint8_t byte = cursor_u8(table);
        if (!(byte & FIRST_BYTE))
            continue;
        int form = byte >> 3 & 15;
        end += ((byte & 7u) + 1) * sizeof(uint16_t);
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_signed(table);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
    }
    return line;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint32_t offset)
{
    int64_t line;
    if (minor < PYTHON_RANGE_LINES)
        line = line_from_starts(&table, first_line, offset);
    else if (minor < PYTHON_INLINED_CALLS)
        line = line_from_ranges(&table, first_line, offset);
    else
        line = line_from_locations(&table, first_line, offset);
    return table.overrun || line < 0 || line > INT32_MAX ? 0 : (uint32_t)line;
}
