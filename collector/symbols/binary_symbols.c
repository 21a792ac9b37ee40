#include "collector/symbols/binary_symbols.h"

#include "collector/symbols/dynamic_symbols.h"
#include "collector/symbols/folded_code.h"
#include "collector/symbols/ifunc_names.h"
#include "collector/symbols/mini_debug_info.h"
#include "collector/symbols/naming.h"
#include "collector/symbols/vdso_names.h"

static void add_own_symbols(struct binary_symbols *symbols)
{
    const struct elf_file *file = &symbols->file;
    if (file->sections_cut)
        symbols->fault = "it is cut short";
    else if (!symbol_table_add(&symbols->table, file))
        symbols->fault = "its symbol table is corrupt";
    else if (!elf_file_sections_are_sound(file))
        symbols->fault = "its section headers are corrupt";
    if (symbols->table.count == 0)
        dynamic_symbols_add(&symbols->table, file);
}

static void add_mini_symbols(struct binary_symbols *symbols)
{
    struct cursor section = elf_file_section_bytes(&symbols->file, ".gnu_debugdata");
    size_t first = symbols->table.count;
    if (section.size && (!mini_debug_info_open(&symbols->mini_file, section) ||
                         !symbol_table_add(&symbols->table, &symbols->mini_file)))
        symbols->fault = "its .gnu_debugdata is corrupt";
    for (size_t i = first; i < symbols->table.count; i++)
        symbols->table.items[i].complete = false;
}

static void load_bounds(struct binary_symbols *symbols)
{
    const struct elf_file *file = &symbols->file;
    if (!symbols->bounds_loaded && file->elf && !file_changed(file->fd, &file->opened_as))
        function_bounds_load(&symbols->bounds, file);
    symbols->bounds_loaded = true;
}

static void open_debug_file(struct binary_symbols *symbols, const struct debug_search *search,
                            const struct build_id *id)
{
    enum debug_file_result result =
        find_debug_file(&symbols->debug_file, search, id, &symbols->file);
    if (result == DEBUG_FILE_CUT)
        symbols->fault = "its debug file is cut short or corrupt";
    else if (result == DEBUG_FILE_STALE)
        symbols->fault = "its debug file is from another build";
}

void binary_symbols_load(struct binary_symbols *symbols, const struct debug_search *search,
                         const struct build_id *id)
{
    bool is_vdso = strcmp(search->binary_path, "[vdso]") == 0;
    if (symbols->file.elf)
        add_own_symbols(symbols);
    if (!elf_file_has_dwarf(&symbols->file, "info"))
        open_debug_file(symbols, search, id);
    if (symbols->debug_file.elf && !symbol_table_add(&symbols->table, &symbols->debug_file))
        symbols->fault = "the symbol table of its debug file is corrupt";
    if (!symbols->debug_file.elf)
        add_mini_symbols(symbols);
    if (!symbols->debug_file.elf && symbols->file.only_loaded_part)
        symbols->fault = "it was deleted or replaced, and memory holds only its exported names";
    if (is_vdso)
        vdso_drop_aliases(&symbols->table);
    if (!symbol_table_sort_keeping(&symbols->table, &symbols->aliases))
        symbols->aliases.count = 0;
    symbols->is_folding_linker =
        linker_can_fold(&symbols->file) || linker_can_fold(&symbols->debug_file);
    symbols->is_go = elf_file_section(&symbols->file, ".note.go.buildid", NULL) ||
                     elf_file_section(&symbols->debug_file, ".note.go.buildid", NULL);
    if (is_vdso) {
        load_bounds(symbols);
        vdso_lend_names(&symbols->table, &symbols->file, &symbols->bounds);
    } else if (has_unnamed_ifuncs(&symbols->table, &symbols->file)) {
        load_bounds(symbols);
        ifunc_lend_names(&symbols->table, &symbols->file, &symbols->bounds);
    }
}

void binary_symbols_free(struct binary_symbols *symbols)
{
    elf_file_close(&symbols->file);
    elf_file_close(&symbols->debug_file);
    elf_file_close(&symbols->mini_file);
    plt_free(&symbols->plt);
    vec_free(&symbols->table);
    vec_free(&symbols->aliases);
    namesakes_free(&symbols->namesakes);
    vec_free(&symbols->bounds);
}

struct found_function binary_symbols_find(struct binary_symbols *symbols, uint64_t address)
{
    struct symbol *symbol = symbol_table_find(&symbols->table, address);
    if (symbol && symbol->sized)
        return (struct found_function){ symbol, symbol->start, symbol->end };

    struct symbol *stub = plt_find(&symbols->plt, &symbols->file, &symbols->table, address);
    if (stub)
        return (struct found_function){ stub, stub->start, stub->end };

    load_bounds(symbols);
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

/* In Go, .clone and .part are no suffixes but names of methods. */
function_id binary_symbols_function(struct binary_symbols *symbols, struct builder *builder,
                                    module_id module, const struct symbol *symbol)
{
    if (symbols->is_go && symbol->name[0] != '_')
        return function_of_text(builder, module, symbol->name, symbol->name);
    SCOPED(buffer_free) struct buffer place = { 0 };
    SCOPED(buffer_free) struct buffer folded = { 0 };
    struct function function = { .module = module };
    namesakes_describe(&symbols->namesakes, &symbols->table, symbol, &place);
    function.folded_count =
        list_folded_functions(&folded, symbol, &symbols->aliases, symbols->is_folding_linker);
    function.defined_at = builder_string(builder, buffer_text(&place));
    function.folded_with = builder_string(builder, buffer_text(&folded));
    builder->failed |= place.failed || folded.failed;
    return function_named_by_symbol(builder, function, symbol->name);
}

const struct elf_file *binary_symbols_dwarf_file(const struct binary_symbols *symbols,
                                                 const char *name)
{
    if (elf_file_has_dwarf(&symbols->file, name))
        return &symbols->file;
    return elf_file_has_dwarf(&symbols->debug_file, name) ? &symbols->debug_file : NULL;
}
