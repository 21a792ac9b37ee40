/* A symbol table that changes over time: which code was at an address at a given time. */
#pragma once

#include "core/base/interner.h"

struct jit_line {
    uint64_t offset; /* into the symbol; the line applies up to the next offset */
    uint32_t file, line;
};

struct jit_symbol {
    uint64_t start, size;
    uint64_t time; /* when the code was put at these addresses */
    uint32_t name; /* MAP_ABSENT for a range that code has moved out of */
    uint32_t first_line, line_count;
    uint32_t older[2]; /* in the bucket of its first byte, and in that of its last */
};

/* Zero-initialised means empty. */
struct jit_table {
    VEC(struct jit_symbol) symbols; /* oldest first */
    VEC(struct jit_line) lines;
    struct interner texts;
    size_t text_bytes;
    struct map newest_by_bucket;
    unsigned levels_used;
    bool full; /* it reached its limit, or memory ran out, so later code is missing */
};

void jit_table_free(struct jit_table *table);

/* Returns the text's id, for a symbol's name or a line's file, or MAP_ABSENT if the table is
 * full. */
uint32_t jit_table_text(struct jit_table *table, const void *text, size_t size);
void jit_table_add_line(struct jit_table *table, struct jit_line line);
/* Returns false if no code can have that address and size. An empty symbol is accepted and
 * dropped. */
bool jit_table_add(struct jit_table *table, struct jit_symbol symbol);

/* Returns the symbol that was at the address at that time. Runtimes may announce code after it has
 * run, so failing that it returns the first one there within `max_delay` afterwards, or NULL. The
 * result is valid until the table grows. */
const struct jit_symbol *jit_table_find(const struct jit_table *table, uint64_t address,
                                        uint64_t time, uint64_t max_delay);
/* Returns NULL if the symbol has no line for the address. */
const struct jit_line *jit_table_line(const struct jit_table *table,
                                      const struct jit_symbol *symbol, uint64_t address);

static inline const char *jit_table_string(const struct jit_table *table, uint32_t text)
{
    return table->texts.entries.items[text].bytes;
}
