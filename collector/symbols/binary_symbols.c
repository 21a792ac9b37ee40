#include "collector/symbols/binary_symbols.h"

#include "collector/symbols/elf/folded_code.h"
#include "collector/symbols/elf/inferred_names.h"
#include "core/base/buffer.h"
#include "core/profile/naming.h"
#include "core/runtimes/runtime_info.h"
#include <lzma.h>

static void add_own_symbols(struct binary_symbols *symbols)
{
    const struct elf_file *file = &symbols->file;
    if (file->sections_truncated)
        symbols->problem = "it is truncated";
    else if (!symbol_table_add(&symbols->table, file))
        symbols->problem = "its symbol table is corrupt";
    else if (!elf_file_sections_are_valid(file))
        symbols->problem = "its section headers are corrupt";
    if (symbols->table.count == 0)
        symbol_table_add_exported(&symbols->table, file);
}

/* .gnu_debugdata is an xz-compressed ELF file with the function symbols that .dynsym lacks, which
 * Fedora and its relatives leave in stripped binaries. Returns false, with `inner` closed, if it is
 * corrupt or absurdly large. */
static bool mini_debug_info_open(struct elf_file *inner, struct cursor section)
{
    enum { MAX_SIZE = 128 << 20, STEP = 256 << 10 };
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_SIZE, 0);
    stream.next_in = section.data;
    stream.avail_in = section.size;
    while (status == LZMA_OK && bytes.size < MAX_SIZE) {
        stream.next_out = buffer_room(&bytes, STEP);
        if (!stream.next_out)
            break;
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        bytes.size += STEP - stream.avail_out;
    }
    return elf_file_open(inner,
                         status == LZMA_STREAM_END ? memory_file(bytes.data, bytes.size) : -1);
}

static void add_mini_symbols(struct binary_symbols *symbols)
{
    struct cursor section = elf_file_section_bytes(&symbols->file, ".gnu_debugdata");
    size_t first = symbols->table.count;
    if (section.size && (!mini_debug_info_open(&symbols->mini_file, section) ||
                         !symbol_table_add(&symbols->table, &symbols->mini_file)))
        symbols->problem = "its .gnu_debugdata is corrupt";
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
    if (result == DEBUG_FILE_CORRUPT)
        symbols->problem = "its debug file is truncated or corrupt";
    else if (result == DEBUG_FILE_STALE)
        symbols->problem = "its debug file is from another build";
}

static bool has_plain_symbols(const struct binary_symbols *symbols)
{
    for (size_t i = 0; runtime_infos[i]; i++) {
        const char *section = runtime_infos[i]->plain_symbols_section;
        if (section && (elf_file_section(&symbols->file, section, NULL) ||
                        elf_file_section(&symbols->debug_file, section, NULL)))
            return true;
    }
    return false;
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
        symbols->problem = "the symbol table of its debug file is corrupt";
    if (!symbols->debug_file.elf)
        add_mini_symbols(symbols);
    if (!symbols->debug_file.elf && symbols->file.only_loaded_part)
        symbols->problem = "it was deleted or replaced, and memory has only its exported names";
    if (is_vdso)
        vdso_drop_aliases(&symbols->table);
    if (!symbol_table_sort_keeping(&symbols->table, &symbols->aliases))
        symbols->aliases.count = 0;
    symbols->is_folding_linker =
        linker_can_fold(&symbols->file) || linker_can_fold(&symbols->debug_file);
    symbols->has_plain_symbols = has_plain_symbols(symbols);
    if (is_vdso) {
        load_bounds(symbols);
        infer_vdso_names(&symbols->table, &symbols->file, &symbols->bounds);
    } else if (has_unnamed_ifuncs(&symbols->table, &symbols->file)) {
        load_bounds(symbols);
        infer_ifunc_names(&symbols->table, &symbols->file, &symbols->bounds);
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
    name_collisions_free(&symbols->name_collisions);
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

function_id binary_symbols_function(struct binary_symbols *symbols, struct builder *builder,
                                    module_id module, const struct symbol *symbol)
{
    if (symbols->has_plain_symbols && symbol->name[0] != '_')
        return function_of_text(builder, module, symbol->name, symbol->name);
    SCOPED(buffer_free) struct buffer place = { 0 };
    SCOPED(buffer_free) struct buffer folded = { 0 };
    struct function function = { .module = module };
    name_collisions_describe(&symbols->name_collisions, &symbols->table, symbol, &place);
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
