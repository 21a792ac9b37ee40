/* Finds the functions that share one copy of their code, because the linker or the compiler saw
 * that it was identical. A symbol table lists them just as it does the aliases of one function, so
 * the two are told apart by their names and by who linked the binary. */
#pragma once

#include "collector/symbols/symbol_table.h"
#include "core/base/buffer.h"

/* Whether gold, lld or mold made the file. GNU ld folds nothing. */
bool linker_can_fold(const struct elf_file *file);

/* Returns how many other functions have the symbol's code, and appends the plain names of the first
 * few, one a line. An overload has its parameters. `aliases` are the symbols that sorting dropped.
 */
uint32_t list_folded_functions(struct buffer *names, const struct symbol *symbol,
                               const symbol_table *aliases, bool is_folding_linker);
