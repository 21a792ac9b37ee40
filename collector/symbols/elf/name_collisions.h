/* Distinguishes the local functions of one binary that have the same name, such as statics in two
 * files, using only its symbol table. */
#pragma once

#include "collector/symbols/elf/symbol_table.h"
#include "core/base/buffer.h"
#include "core/base/map.h"

/* Zero-initialise. The first lookup indexes the table, which must not change after that. */
struct name_collisions {
    struct map first_by_name; /* by the hash of a linkage name */
    u32_vec next;             /* by symbol: another with its linkage name, or MAP_ABSENT */
};

void name_collisions_free(struct name_collisions *index);

/* Appends what distinguishes the symbol's function from others with its name: its source file, its
 * address or both. Appends nothing if it is global or its name is unique. A function's clones all
 * get the same text. */
void name_collisions_describe(struct name_collisions *index, const symbol_table *table,
                              const struct symbol *symbol, struct buffer *out);

/* Returns a symbol with this linkage name for which name_collisions_describe appends nothing, or
 * NULL. Running out of memory is noted in `scratch`. */
const struct symbol *name_collisions_find_plain(struct name_collisions *index,
                                                const symbol_table *table, const char *linkage_name,
                                                struct buffer *scratch);
