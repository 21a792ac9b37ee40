#include "collector/embed/module_files.h"

#include "collector/symbols/late_naming.h"
#include "core/base/shortage.h"

enum { MOST_OPENED = 64 }; /* each holds descriptors, and its DWARF in memory */

struct shelved_module {
    struct module_files files;
    struct binary_symbols own_symbols;
    struct debug_info *own_debug_info;
};

static void open_by_build_id(struct module_shelf *shelf, module_id module,
                             struct shelved_module *entry)
{
    const struct profile *profile = shelf->profile;
    struct build_id id = module_build_id(profile, module);
    struct debug_search search = { shelf->lender.paths, entry->files.view,
                                   profile_string(profile, profile->modules.items[module].path) };
    if (!id.size || shelf->opened == MOST_OPENED)
        return;
    struct binary_symbols *symbols = &entry->own_symbols;
    find_binary(&symbols->file, &search, &id);
    binary_symbols_load(symbols, &search, &id);
    if (!symbols->file.elf && !symbols->debug_file.elf)
        return;
    shelf->opened++;
    const struct elf_file *dwarf_file = binary_symbols_dwarf_file(symbols, "info");
    entry->own_debug_info = dwarf_file ? debug_info_new(dwarf_file, &search) : NULL;
    entry->files.symbols = symbols;
    entry->files.debug_info = entry->own_debug_info;
}

const struct module_files *module_shelf_get(struct module_shelf *shelf, module_id module)
{
    const struct module *row = &shelf->profile->modules.items[module];
    if (row->kind != MODULE_USER || row->flags & MODULE_FILE_OFFSETS ||
        (module >= shelf->by_module.count && !vec_resize(&shelf->by_module, (size_t)module + 1)))
        return NULL;
    struct shelved_module *entry = shelf->by_module.items[module];
    if (!entry &&
        (entry = shelf->by_module.items[module] = shortage_watch(calloc(1, sizeof *entry)))) {
        if (shelf->lender.lend)
            entry->files = shelf->lender.lend(shelf->lender.context, module);
        if (!entry->files.symbols)
            open_by_build_id(shelf, module, entry);
    }
    return entry && entry->files.symbols ? &entry->files : NULL;
}

void module_shelf_free(struct module_shelf *shelf)
{
    vec_each(entry, &shelf->by_module) {
        if (!*entry)
            continue;
        debug_info_free((*entry)->own_debug_info);
        binary_symbols_free(&(*entry)->own_symbols);
        free(*entry);
    }
    vec_free(&shelf->by_module);
}

const struct elf_file *module_binary(const struct module_files *files)
{
    const struct elf_file *file = &files->symbols->file;
    return file->elf && !file_changed(file->fd, &file->opened_as) ? file : NULL;
}

struct bounds module_function_at(const struct module_files *files, uint64_t address)
{
    struct go_place place;
    if (files->go && go_table_find(files->go, address, &place))
        return (struct bounds){ place.start, place.end };
    struct found_function found = binary_symbols_find(files->symbols, address);
    return (struct bounds){ found.start, found.end };
}
