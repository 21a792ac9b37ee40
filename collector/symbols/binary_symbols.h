/* Finds the function of a binary that contains an address, from every source except DWARF. These
 * load in milliseconds, so a recording has names from its first second. */
#pragma once

#include "collector/symbols/elf/function_bounds.h"
#include "collector/symbols/elf/name_collisions.h"
#include "collector/symbols/elf/plt.h"
#include "collector/symbols/search/debug_files.h"
#include "core/profile/builder.h"

/* Zero-initialise, open `file` if there is one, then load. */
struct binary_symbols {
    struct elf_file file;
    struct elf_file debug_file; /* closed if there is none */
    struct elf_file mini_file;  /* from .gnu_debugdata; likewise */
    symbol_table table;
    symbol_table aliases; /* the other names of the table's addresses */
    struct name_collisions name_collisions;
    struct plt plt;
    function_bounds bounds;
    bool bounds_loaded;
    bool has_plain_symbols; /* see struct runtime_info */
    bool is_folding_linker;
    const char *problem; /* what was wrong with the files, as a phrase; or NULL */
};

void binary_symbols_load(struct binary_symbols *symbols, const struct debug_search *search,
                         const struct build_id *id);
void binary_symbols_free(struct binary_symbols *symbols);

struct found_function {
    struct symbol *symbol; /* NULL if it has no name */
    uint64_t start, end;   /* both equal the address if they are unknown */
};

/* An address outside every symbol never gets the name of a neighbour. */
struct found_function binary_symbols_find(struct binary_symbols *symbols, uint64_t address);

function_id binary_symbols_function(struct binary_symbols *symbols, struct builder *builder,
                                    module_id module, const struct symbol *symbol);

/* Returns the file that has the DWARF section .debug_NAME, or NULL. */
const struct elf_file *binary_symbols_dwarf_file(const struct binary_symbols *symbols,
                                                 const char *name);
