#include "core/profile/file/columns.h"

enum coding {
    CODING_PLAIN = 0,
    CODING_DELTA = 1, /* the signed difference from the row before */
    CODING_FRESH = 2, /* for ids: cheap both for a repeat and for a new highest one */
};

static uint64_t load_cell(const struct cells *cells, size_t row)
{
    return cell_get(cells->first + row * cells->stride, &cells->column);
}

static void store_cell(const struct cells *cells, size_t row, uint64_t value)
{
    cell_set(cells->first + row * cells->stride, &cells->column, value);
}

static bool is_stored(const struct cells *cells)
{
    return cells->first && cells->column.type != COLUMN_DERIVED &&
           cells->column.type != COLUMN_DISPLAY_NAME;
}

static enum coding coding_of(enum column_type type)
{
    if (type == COLUMN_NUMBER)
        return CODING_PLAIN;
    if (type == COLUMN_SEQUENCE || type == COLUMN_TIME || type == COLUMN_TASK_ID)
        return CODING_DELTA;
    return CODING_FRESH;
}

/* `state` is the previous value for DELTA and the highest so far for FRESH. */
static uint64_t encode_value(enum coding coding, uint64_t value, uint64_t *state)
{
    uint64_t step = value - *state;
    if (coding == CODING_PLAIN)
        return value;
    if (coding == CODING_FRESH && value <= *state)
        return value << 1;
    *state = value;
    return coding == CODING_FRESH ? step << 1 | 1 : step << 1 ^ -(step >> 63);
}

static uint64_t decode_value(uint64_t coding, uint64_t code, uint64_t *state)
{
    if (coding == CODING_PLAIN)
        return code;
    if (coding == CODING_DELTA)
        return *state += code >> 1 ^ -(code & 1);
    return code & 1 ? *state += code >> 1 : code >> 1;
}

static bool all_zero(const struct cells *cells, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        if (load_cell(cells, row))
            return false;
    return true;
}

void columns_encode(const struct cell_block *block, uint64_t stack_base, struct buffer *scratch,
                    column_sink *sink, void *context)
{
    for (size_t number = 0; number < MAX_COLUMNS; number++) {
        const struct cells *cells = &block->columns[number];
        if (!is_stored(cells) || all_zero(cells, block->rows))
            continue;
        enum coding coding = coding_of(cells->column.type);
        scratch->size = 0;
        buffer_add_varint(scratch, number);
        buffer_add_varint(scratch, coding);
        bool has_stacks = cells->column.type == COLUMN_ROW && cells->column.table == TABLE_STACKS;
        uint64_t state = 0, base = has_stacks ? stack_base : 0;
        for (size_t row = 0; row < block->rows; row++) {
            uint64_t value = load_cell(cells, row);
            buffer_add_varint(scratch, encode_value(coding, value ? value + base : 0, &state));
        }
        sink(context, scratch);
    }
}

static uint64_t highest_allowed(const struct profile *profile, const struct column *column)
{
    if (column_is_string(column))
        return profile->strings.entries.count - 1;
    if (column->type == COLUMN_ROW || column->type == COLUMN_PARENT)
        return table_vector(profile, column->table)->count - 1;
    return column->width == 8 ? UINT64_MAX : UINT32_MAX;
}

static bool decode_column(const struct cells *cells, size_t rows, uint64_t coding,
                          struct cursor *in, const struct profile *profile)
{
    uint64_t highest = highest_allowed(profile, &cells->column), state = 0;
    bool grows = cells->column.type == COLUMN_PARENT;
    /* Copies stay in registers, since no store can change them. */
    const struct cells into = *cells;
    struct cursor codes = *in;
    for (size_t row = 0; row < rows; row++, highest += grows) {
        uint64_t value = decode_value(coding, cursor_varint(&codes), &state);
        if (value > highest)
            return false;
        store_cell(&into, row, value);
    }
    *in = codes;
    return !in->overrun;
}

bool columns_decode(const struct cell_block *block, struct cursor *in,
                    const struct profile *profile)
{
    bool filled[MAX_COLUMNS] = { 0 };
    while (cursor_left(in)) {
        uint64_t number = cursor_varint(in), coding = cursor_varint(in);
        if (number >= MAX_COLUMNS || !is_stored(&block->columns[number])) {
            for (size_t row = 0; row < block->rows; row++)
                cursor_varint(in);
            continue;
        }
        if (coding > CODING_FRESH ||
            !decode_column(&block->columns[number], block->rows, coding, in, profile))
            return false;
        filled[number] = true;
    }
    for (size_t number = 0; number < MAX_COLUMNS; number++)
        if (is_stored(&block->columns[number]) && !filled[number])
            for (size_t row = 0; row < block->rows; row++)
                store_cell(&block->columns[number], row, 0);
    return !in->overrun;
}
