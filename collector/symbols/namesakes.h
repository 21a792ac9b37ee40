/* Tells apart the local functions of one binary that have one name, as statics of two files do,
 * from its symbol table alone. */
#pragma once

#include "collector/symbols/symbol_table.h"
#include "core/base/buffer.h"
#include "core/base/map.h"

/* Zero-initialise. The first question indexes the table, which must not change after that. */
struct namesakes {
    struct map first_by_name; /* by the hash of a linkage name */
    u32_vec next;             /* by symbol: another with its linkage name, or MAP_ABSENT */
};

void namesakes_free(struct namesakes *namesakes);

/* Appends what tells the symbol's function from others of its name: its source file, its address
 * or both. Appends nothing if it is global or has no namesakes. A function's clones agree. */
void namesakes_describe(struct namesakes *namesakes, const symbol_table *table,
                        const struct symbol *symbol, struct buffer *out);

/* A symbol of the function of this linkage name that has no description, or NULL. Running out of
 * memory is noted in `scratch`. */
const struct symbol *namesakes_undescribed(struct namesakes *namesakes, const symbol_table *table,
                                           const char *linkage_name, struct buffer *scratch);
