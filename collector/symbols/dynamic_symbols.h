/* The exported functions of a file that has no section headers, found as the loader finds them. */
#pragma once

#include "collector/symbols/symbol_table.h"

/* What is malformed or does not fit in memory is left out. */
void dynamic_symbols_add(symbol_table *table, const struct elf_file *file);
