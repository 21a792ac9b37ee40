#include "collector/modules/module_files.h"

#include "collector/symbols/symbolize_later.h"
#include "core/base/oom.h"

enum { MAX_OPENED = 64 }; /* Each keeps descriptors open and its DWARF in memory. */

struct cached_module {
    struct module_files files;
    struct binary_symbols own_symbols;
    struct debug_info *own_debug_info;
};

static void open_by_build_id(struct module_cache *cache, module_id module,
                             struct cached_module *entry)
{
    const struct profile *profile = cache->profile;
    struct build_id id = module_build_id(profile, module);
    struct debug_search search = { cache->provider.paths, entry->files.view,
                                   profile_string(profile, profile->modules.items[module].path) };
    if (!id.size || cache->opened == MAX_OPENED)
        return;
    struct binary_symbols *symbols = &entry->own_symbols;
    find_binary(&symbols->file, &search, &id);
    binary_symbols_load(symbols, &search, &id);
    if (!symbols->file.elf && !symbols->debug_file.elf)
        return;
    cache->opened++;
    const struct elf_file *dwarf_file = binary_symbols_dwarf_file(symbols, "info");
    entry->own_debug_info = dwarf_file ? debug_info_new(dwarf_file, &search) : NULL;
    entry->files.symbols = symbols;
    entry->files.debug_info = entry->own_debug_info;
}

const struct module_files *module_cache_get(struct module_cache *cache, module_id module)
{
    const struct module *row = &cache->profile->modules.items[module];
    if (row->kind != MODULE_USER || row->flags & (MODULE_FILE_OFFSETS | MODULE_BASE_OFFSETS) ||
        (module >= cache->by_module.count && !vec_resize(&cache->by_module, (size_t)module + 1)))
        return NULL;
    struct cached_module *entry = cache->by_module.items[module];
    if (!entry) {
        entry = oom_check(calloc(1, sizeof *entry));
        if (!entry)
            return NULL;
        cache->by_module.items[module] = entry;
        if (cache->provider.get)
            entry->files = cache->provider.get(cache->provider.context, module);
        if (!entry->files.symbols)
            open_by_build_id(cache, module, entry);
    }
    return entry->files.symbols ? &entry->files : NULL;
}

void module_cache_free(struct module_cache *cache)
{
    vec_each(entry, &cache->by_module) {
        if (!*entry)
            continue;
        debug_info_free((*entry)->own_debug_info);
        binary_symbols_free(&(*entry)->own_symbols);
        free(*entry);
    }
    vec_free(&cache->by_module);
}

const struct elf_file *module_binary(const struct module_files *files)
{
    const struct elf_file *file = &files->symbols->file;
    return file->elf && !file_changed(file->fd, &file->opened_as) ? file : NULL;
}

struct bounds module_function_at(const struct module_files *files, uint64_t address)
{
    struct runtime_function known;
    if (runtime_binary_find(files->runtime, address, &known))
        return (struct bounds){ known.start, known.end };
    struct found_function found = binary_symbols_find(files->symbols, address);
    return (struct bounds){ found.start, found.end };
}
