/* Finds the symbols that a runtime exports, in the dynamic symbol tables that the process has
 * loaded. Stripping keeps those, and reading them from memory needs no file, which may be deleted
 * or in a container. */
#pragma once

#include "collector/runtimes/reader/memory.h"

struct loaded_symbols {
    char *name; /* of the file, without its folder */
    uint64_t bias;
    uint64_t symbols, strings, gnu_hash, sysv_hash; /* addresses; one of the hashes may be 0 */
    uint64_t code_start, code_end;
};

/* Zero-initialised means empty. */
typedef VEC(struct loaded_symbols) export_tables;

/* Adds the process's first file, which is usually its program, and the runtime's own libraries. */
void exports_open(export_tables *tables, struct memory *memory);
void exports_free(export_tables *tables);

struct exported_symbol {
    uint64_t address, size; /* both are 0 if no table defines it */
    const struct loaded_symbols *file;
};

struct exported_symbol exports_find(const export_tables *tables, struct memory *memory,
                                    const char *name);
