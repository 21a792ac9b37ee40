/* The vDSO is stripped, and its exported functions are often only a jump to the real one. */
#pragma once

#include "collector/symbols/function_bounds.h"
#include "collector/symbols/symbol_table.h"

/* Leaves __vdso_time without its alias time, which in a stack would look like libc's. */
void vdso_drop_aliases(symbol_table *table);

/* Gives each unnamed function that exactly one symbol jumps to the name of that symbol. The table
 * is sorted before and after. */
void vdso_lend_names(symbol_table *table, const struct elf_file *file,
                     const function_bounds *bounds);
