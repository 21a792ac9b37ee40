/* Finds the symbol of the out-of-line copy of an inlined function. In C++, GCC's DWARF has no
 * linkage name for functions that are local to a file, and for constructors it has one that differs
 * from the symbol. The two copies would otherwise count as two functions. */
#pragma once

#include "collector/symbols/dwarf/inline_scopes.h"
#include "collector/symbols/elf/name_collisions.h"
#include "collector/symbols/elf/symbol_table.h"
#include "core/base/map.h"

/* Zero-initialise. */
struct out_of_line {
    struct elf_file file;
    symbol_table symbols;
    struct name_collisions name_collisions;
    bool loaded;
    struct map symbol_by_declaration; /* also has each unit that has been entered */
};

/* Returns the copy's symbol in the file of `index`, or NULL if the unit has none. */
const char *out_of_line_symbol(struct out_of_line *copies, const struct scope_index *index,
                               const struct scope *unit, Dwarf_Die *function);
/* Appends the function's `defined_at`: nothing if it is external, or if it is the one that the
 * symbol table knows by its linkage name alone. Returns false if DWARF does not say. It may index
 * more scopes. */
bool out_of_line_definition(struct out_of_line *copies, struct scope_index *index,
                            Dwarf_Die *function, const char *linkage_name, struct buffer *out);
void out_of_line_free(struct out_of_line *copies);
