/* What the writer and the reader of .hearth files agree on: the framing, and which columns each
 * table has. docs/file-format.md describes the same in prose. */
#pragma once

#include "core/profile/profile.h"

#define FILE_MAGIC "\x89HEARTH\n"
enum {
    FILE_VERSION = 1,
    FILE_MAGIC_SIZE = 8,
    FILE_HEADER_SIZE = 12,
    CHUNK_KIND_SIZE = 4,
    CHUNK_HEADER_SIZE = 12,
    CHUNK_MAX_BYTES = 256 << 20, /* stored or unpacked */
    CHUNK_MAX_ROWS = 1 << 18,
    MAX_COLUMNS = 8,
};

#define CHUNK_STRINGS "STRS"
#define CHUNK_STACKS "STAK"
#define CHUNK_NAMINGS "NAME"
#define CHUNK_SAMPLES "SMPL"
#define CHUNK_END "DONE"

enum coding {
    CODING_PLAIN = 0,
    CODING_DELTA = 1, /* the signed difference from the row before */
    CODING_FRESH = 2, /* for ids: cheap both for a repeat and for a new highest one */
};

/* The table whose rows a column names, so that the reader can check each value. */
enum referent {
    REFERS_NOTHING,
    REFERS_STRING,
    REFERS_MODULE,
    REFERS_FUNCTION,
    REFERS_FRAME,
    REFERS_EARLIER_FRAME,
    REFERS_LOCATION,
    REFERS_STACK,
    REFERS_PROCESS,
    REFERS_THREAD,
};

/* A column of 4- or 8-byte numbers. Its place in its table's list is its number in the file, so
 * columns are only ever added at the end. */
struct column {
    size_t offset, width;
    enum coding coding;
    enum referent referent;
};

/* A vector of structs in struct profile. */
struct table {
    const char *kind;
    size_t vector_offset, row_size;
    size_t implied_rows;                /* made by profile_new and never stored */
    struct column columns[MAX_COLUMNS]; /* a width of 0 ends the list */
};

/* In an order in which each table refers only to strings and to the tables before it. Stacks
 * follow the first TABLES_BEFORE_STACKS of them. */
enum { TABLE_COUNT = 15, TABLES_BEFORE_STACKS = 4 };
extern const struct table file_tables[TABLE_COUNT];

struct naming {
    location_id location;
    frame_id frame;
};
extern const struct table naming_table;

/* Where a run of one column's values lies in memory. Cells with no `first` are absent. */
struct cells {
    char *first;
    size_t stride;
    struct column column;
};

struct cell_block {
    struct cells columns[MAX_COLUMNS];
    size_t rows;
};

struct cell_block cells_of_rows(const struct table *table, void *first_row, size_t rows);
struct cell_block cells_of_samples(const struct samples *samples, size_t first_row, size_t rows);

/* A table's vector, seen without its item type. */
typedef VEC(char) any_vec;
any_vec table_vector(const struct profile *profile, const struct table *table);
void table_set_vector(struct profile *profile, const struct table *table, any_vec vector);

/* The CRC-32 of a chunk's kind, length and stored bytes. */
uint32_t chunk_checksum(const uint8_t *chunk, size_t stored_size);
