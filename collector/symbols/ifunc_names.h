/* An indirect function, such as memcpy or expf, is a resolver that picks one of several versions
 * for the CPU. In a stripped library those have no symbols, and they are often the hottest code. */
#pragma once

#include "collector/symbols/function_bounds.h"
#include "collector/symbols/symbol_table.h"

/* Whether the table is of a stripped x86-64 binary that has resolvers. */
bool has_unnamed_ifuncs(const symbol_table *table, const struct elf_file *file);
/* Gives each unnamed function whose address a resolver takes the name of that resolver. The table
 * is sorted before and after. */
void ifunc_lend_names(symbol_table *table, const struct elf_file *file,
                      const function_bounds *bounds);
