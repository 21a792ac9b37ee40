/* The schema as data, for code that treats all tables and columns alike. */
#pragma once

#include "core/profile/profile.h"

enum { MAX_COLUMNS = 10 };

/* A column of 4- or 8-byte numbers. */
struct column {
    size_t offset, width;
    enum column_type type;
    enum table_id table; /* the one that a COLUMN_ROW or COLUMN_PARENT refers to */
};

struct table {
    const char *chunk_kind;
    size_t vector_offset; /* in struct profile */
    size_t row_size, key_size;
    size_t reserved_rows; /* created by profile_new and never stored */
    size_t column_count;
    struct column columns[MAX_COLUMNS];
};

extern const struct table profile_tables[TABLE_COUNT];

/* Declares `column`, a pointer to each column of a table in turn. */
#define columns_each(column, table)                      \
    for (const struct column *column = (table)->columns; \
         column < (table)->columns + (table)->column_count; column++)

/* A row of any table. */
union any_row {
#define ROW_MEMBER(id, vector, row, ...) struct row row;
    PROFILE_TABLES(ROW_MEMBER)
#undef ROW_MEMBER
};

/* A table's vector without its item type. It may alias the typed vector in the profile. */
struct __attribute__((may_alias)) any_vec {
    char *items;
    size_t count, capacity;
};

static inline struct any_vec *table_vector(const struct profile *profile, enum table_id table)
{
    return (struct any_vec *)((const char *)profile + profile_tables[table].vector_offset);
}

static inline void *table_row(const struct profile *profile, enum table_id table, size_t row)
{
    return table_vector(profile, table)->items + row * profile_tables[table].row_size;
}

static inline bool column_is_string(const struct column *column)
{
    return column->type >= COLUMN_TEXT;
}

static inline uint64_t cell_get(const void *cell, const struct column *column)
{
    return column->width == 8 ? *(const uint64_t *)cell : *(const uint32_t *)cell;
}

static inline void cell_set(void *cell, const struct column *column, uint64_t value)
{
    if (column->width == 8)
        *(uint64_t *)cell = value;
    else
        *(uint32_t *)cell = (uint32_t)value;
}

/* Where one column's values are in memory. `first` is NULL if an event lacks the column. */
struct cells {
    char *first;
    size_t stride;
    struct column column;
};

/* A run of rows, by column. */
struct cell_block {
    struct cells columns[MAX_COLUMNS];
    size_t rows;
};

struct cell_block cells_of_rows(const struct table *table, void *first_row, size_t rows);
struct cell_block cells_of_samples(const struct samples *samples, size_t first_row, size_t rows);

/* Sets bit 1 << type in uses[id] for each type of column that refers to the string with that id.
 * `uses` has an entry for every string. */
void profile_find_string_uses(const struct profile *profile, uint32_t *uses);
