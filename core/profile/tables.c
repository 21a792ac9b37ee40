#include "core/profile/tables.h"

#include <assert.h>

/* These checks fail to compile if the schema lacks a member of a struct: an initializer with one
 * value for each listed column must cover the whole struct. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#define ROW_VALUE(row, member, type) any->row.member,
#define CHECK_ROW(id, vector, row, kind, COLUMNS, ...) (void)(struct row){ COLUMNS(ROW_VALUE) };
#define SAMPLE_VALUE(...) 0,
__attribute__((unused)) static void check_schema(const union any_row *any)
{
    PROFILE_TABLES(CHECK_ROW)
    (void)(struct sample){ SAMPLE_COLUMNS(SAMPLE_VALUE) };
}
#pragma GCC diagnostic pop

static_assert(sizeof(struct samples) ==
                  offsetof(struct samples, stack) + (0 SAMPLE_COLUMNS(COUNT_ONE)) * sizeof(void *),
              "add the new array of struct samples to SAMPLE_COLUMNS");
static_assert(offsetof(struct profile, display_texts) ==
                  offsetof(struct profile, modules) + TABLE_COUNT * sizeof(struct any_vec),
              "add the new table of struct profile to PROFILE_TABLES");

#define MEMBER_SIZE(row, member) sizeof(((struct row *)0)->member)
#define COLUMN(row, member, kind)             \
    { .offset = offsetof(struct row, member), \
      .width = MEMBER_SIZE(row, member),      \
      COLUMN_TYPE(kind) },
#define TABLE(id, vector, row, kind, COLUMNS, reserved, key)                      \
    [TABLE_##id] = { .chunk_kind = (kind),                                        \
                     .vector_offset = offsetof(struct profile, vector),           \
                     .row_size = sizeof(struct row),                              \
                     .key_size = (key) == WHOLE_ROW ? sizeof(struct row) : (key), \
                     .reserved_rows = (reserved),                                 \
                     .column_count = 0 COLUMNS(COUNT_ONE),                        \
                     .columns = { COLUMNS(COLUMN) } },

const struct table profile_tables[TABLE_COUNT] = { PROFILE_TABLES(TABLE) };

struct cell_block cells_of_rows(const struct table *table, void *first_row, size_t rows)
{
    struct cell_block block = { .rows = rows };
    for (size_t i = 0; first_row && i < table->column_count; i++)
        block.columns[i] = (struct cells){ (char *)first_row + table->columns[i].offset,
                                           table->row_size, table->columns[i] };
    return block;
}

struct cell_block cells_of_samples(const struct samples *s, size_t first_row, size_t rows)
{
#define CELLS(member, bit, kind)                          \
    { s->member ? (char *)(s->member + first_row) : NULL, \
      sizeof *s->member,                                  \
      { .width = sizeof *s->member, COLUMN_TYPE(kind) } },
    return (struct cell_block){ .rows = rows, .columns = { SAMPLE_COLUMNS(CELLS) } };
}

static void find_string_uses(struct cell_block block, uint32_t *uses)
{
    for (const struct cells *cells = block.columns; cells < block.columns + MAX_COLUMNS; cells++) {
        if (!cells->first || !column_is_string(&cells->column))
            continue;
        for (size_t row = 0; row < block.rows; row++)
            uses[cell_get(cells->first + row * cells->stride, &cells->column)] |=
                1U << cells->column.type;
    }
}

void profile_find_string_uses(const struct profile *profile, uint32_t *uses)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct any_vec *rows = table_vector(profile, table);
        find_string_uses(cells_of_rows(&profile_tables[table], rows->items, rows->count), uses);
    }
    vec_each(event, &profile->events)
        find_string_uses(cells_of_samples(&event->samples, 0, event->samples.rows), uses);
}
