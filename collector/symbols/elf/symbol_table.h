/* A binary's function symbols, sorted by address. libdwfl's own lookup scans the whole table on
 * every call, which takes over a millisecond on a large program. */
#pragma once

#include "collector/symbols/elf/elf_file.h"

struct symbol {
    uint64_t start;
    uint64_t end;         /* without a size: of its section, until the table is sorted */
    const char *name;     /* valid while the file that it came from is open */
    const char *unit;     /* the source file of a static function, or NULL if that is not known */
    uint32_t unit_number; /* distinguishes files with one name; 0 without a unit */
    uint32_t frame;       /* a cache for the table's user; starts as 0 */
    uint8_t binding;
    bool sized;
    bool is_static;
    bool is_resolver; /* of an indirect function */
    bool complete;    /* it came from a table that lists every function */
};

/* Zero-initialised means empty. */
typedef VEC(struct symbol) symbol_table;

/* Adds .symtab and .dynsym. Returns false if either is malformed or memory runs out. */
bool symbol_table_add(symbol_table *table, const struct elf_file *file) MUST_CHECK;
/* For a file without section headers: adds its exported functions, found as the loader finds them.
 * What is malformed or does not fit in memory is left out. */
void symbol_table_add_exported(symbol_table *table, const struct elf_file *file);
/* Call after adding. Of several names for one address it keeps the one a programmer would use. A
 * symbol without a size then reaches to the next symbol, which is only an upper bound. */
void symbol_table_sort(symbol_table *table);
/* The same, and appends the other names to `aliases`, in order. Returns false if memory runs
 * out. */
bool symbol_table_sort_keeping(symbol_table *table, symbol_table *aliases);
/* Adds as many as memory allows, and sorts again. */
void symbol_table_merge(symbol_table *table, const symbol_table *more);
struct symbol *symbol_table_find(const symbol_table *table, uint64_t address); /* or NULL */
