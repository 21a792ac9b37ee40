#include "collector/symbols/binary_symbols.h"

void binary_symbols_load(struct binary_symbols *symbols, const struct debug_search *search,
                         const struct build_id *id)
{
    if (symbols->file.sections_cut)
        symbols->fault = "it is cut short";
    else if (symbols->file.elf && !symbol_table_add(&symbols->table, &symbols->file))
        symbols->fault = "its symbol table is corrupt";
    if (!elf_file_has_dwarf(&symbols->file, "info") &&
        find_debug_file(&symbols->debug_file, search, id, &symbols->file) &&
        !symbol_table_add(&symbols->table, &symbols->debug_file))
        symbols->fault = "the symbol table of its debug file is corrupt";
    symbol_table_sort(&symbols->table);
}

void binary_symbols_free(struct binary_symbols *symbols)
{
    elf_file_close(&symbols->file);
    elf_file_close(&symbols->debug_file);
    vec_free(&symbols->table);
    vec_free(&symbols->bounds);
}

struct found_function binary_symbols_find(struct binary_symbols *symbols, uint64_t address)
{
    struct symbol *symbol = symbol_table_find(&symbols->table, address);
    if (symbol && symbol->sized)
        return (struct found_function){ symbol, symbol->start, symbol->end };

    if (!symbols->bounds_loaded && symbols->file.elf)
        function_bounds_load(&symbols->bounds, &symbols->file);
    symbols->bounds_loaded = true;
    const struct bounds *bounds = function_bounds_find(&symbols->bounds, address);
    if (bounds) {
        bool named = symbol && symbol->start >= bounds->start;
        return (struct found_function){ named ? symbol : NULL, bounds->start, bounds->end };
    }
    uint64_t next = symbol ? function_bounds_next(&symbols->bounds, symbol->start) : 0;
    if (symbol && symbol->complete && address < next &&
        !function_bounds_find(&symbols->bounds, symbol->start))
        return (struct found_function){ symbol, symbol->start, MIN(symbol->end, next) };
    return (struct found_function){ NULL, address, address };
}

const struct elf_file *binary_symbols_dwarf_file(const struct binary_symbols *symbols,
                                                 const char *name)
{
    if (elf_file_has_dwarf(&symbols->file, name))
        return &symbols->file;
    return elf_file_has_dwarf(&symbols->debug_file, name) ? &symbols->debug_file : NULL;
}
