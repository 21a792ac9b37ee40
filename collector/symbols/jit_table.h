/* The pieces of code that a JIT has announced, and which of them held an address at a given time.
 */
#pragma once

#include "core/base/interner.h"

struct jit_line {
    uint64_t offset; /* into the piece; the line holds until the next one's */
    uint32_t file, line;
};

struct jit_piece {
    uint64_t start, size;
    uint64_t time; /* from when it holds its addresses */
    uint32_t name; /* MAP_ABSENT for a place that code has left */
    uint32_t first_line, line_count;
    uint32_t older[2]; /* in the bucket of its first byte, and in that of its last */
};

/* Zero-initialised means empty. */
struct jit_table {
    VEC(struct jit_piece) pieces; /* oldest first */
    VEC(struct jit_line) lines;
    struct interner texts;
    size_t text_bytes;
    struct map newest_by_bucket;
    unsigned levels_used;
    bool full; /* it reached its limit, or memory ran out, so later code is missing */
};

void jit_table_free(struct jit_table *table);

/* A text's id, for a piece's name or a line's file. MAP_ABSENT when the table is full. */
uint32_t jit_table_text(struct jit_table *table, const void *text, size_t size);
void jit_table_add_line(struct jit_table *table, struct jit_line line);
/* False if no code can have that place and size. An empty piece is accepted and dropped. */
bool jit_table_add(struct jit_table *table, struct jit_piece piece);

/* The piece that held the address at that time. Runtimes may announce code after it has run, so
 * failing that it is the first to hold the address within `patience` afterwards. NULL if there is
 * none. Valid until the table grows. */
const struct jit_piece *jit_table_find(const struct jit_table *table, uint64_t address,
                                       uint64_t time, uint64_t patience);
/* NULL if the piece has no line for the address. */
const struct jit_line *jit_table_line(const struct jit_table *table, const struct jit_piece *piece,
                                      uint64_t address);

static inline const char *jit_table_string(const struct jit_table *table, uint32_t text)
{
    return table->texts.entries.items[text].bytes;
}
