/* Detects identical code folding: functions that share one copy of their code, because the linker
 * or the compiler saw that it was the same. A symbol table lists them just like the aliases of one
 * function, so the two cases are distinguished by their names and by the linker. */
#pragma once

#include "collector/symbols/elf/symbol_table.h"
#include "core/base/buffer.h"

/* Whether gold, lld or mold made the file. GNU ld folds nothing. */
bool linker_can_fold(const struct elf_file *file);

/* Returns how many other functions have the symbol's code, and appends the plain names of the first
 * few, one a line. An overload includes its parameters. `aliases` are the symbols that sorting
 * dropped. */
uint32_t list_folded_functions(struct buffer *names, const struct symbol *symbol,
                               const symbol_table *aliases, bool is_folding_linker);
