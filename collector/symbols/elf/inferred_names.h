/* Infers names for functions that have no symbol from the named code that leads to them. The table
 * must be sorted, and stays sorted. */
#pragma once

#include "collector/symbols/elf/function_bounds.h"
#include "collector/symbols/elf/symbol_table.h"

/* An indirect function, such as memcpy or expf, is a resolver that picks one of several versions
 * for the CPU. In a stripped library those have no symbols, and they are often the hottest code. */

/* Whether the table is that of a stripped x86-64 binary with resolvers. */
bool has_unnamed_ifuncs(const symbol_table *table, const struct elf_file *file);
/* Names each unnamed function whose address a resolver takes after that resolver. */
void infer_ifunc_names(symbol_table *table, const struct elf_file *file,
                       const function_bounds *bounds);

/* The vDSO is stripped, and its exported functions are often only a jump to the real one. */

/* Call it before sorting. It keeps __vdso_time and drops the alias time, which in a stack would
 * look like libc's. */
void vdso_drop_aliases(symbol_table *table);
/* Names each unnamed function that exactly one symbol jumps to after that symbol. */
void infer_vdso_names(symbol_table *table, const struct elf_file *file,
                      const function_bounds *bounds);
