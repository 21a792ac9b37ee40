#include "collector/symbols/kernel_cache.h"

#include "collector/cache/cache_folder.h"
#include "core/base/cursor.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define CACHE_NAME "kallsyms-1"

/* The symbols, the modules and the names follow, each name with its zero byte. */
struct header {
    uint64_t key;
    uint32_t symbols, modules;
};

uint64_t kernel_cache_key(int kallsyms_fd, const char *modules)
{
    uint64_t boot = cache_key_of_boot();
    char first_lines[1024];
    ssize_t size = pread(kallsyms_fd, first_lines, sizeof first_lines, 0);
    if (size <= 0 || !boot)
        return 0;
    uint64_t key = hash_mix(boot, hash_bytes(first_lines, (size_t)size));
    /* A module that is loaded again may have its old size and address, but has a new folder. */
    for (const char *line = modules, *end; (end = strchr(line, '\n')); line = end + 1) {
        char path[128];
        struct stat folder;
        snprintf(path, sizeof path, "/sys/module/%.*s", (int)MIN(strcspn(line, " "), (size_t)99),
                 line);
        if (stat(path, &folder) != 0)
            return 0;
        key = hash_mix(key, folder.st_ino);
    }
    return key;
}

static bool is_lasting(const struct kernel_symbols *table, const struct kernel_symbol *symbol)
{
    return symbol->module == 0 || table->modules.items[symbol->module].end != UINT64_MAX;
}

void kernel_cache_store(const struct kernel_symbols *table, uint64_t key)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct header header = { key, (uint32_t)table->symbols.count, (uint32_t)table->modules.count };
    buffer_add(&bytes, &header, sizeof header);
    vec_each(symbol, &table->symbols) {
        struct kernel_symbol kept = *symbol;
        kept.name = is_lasting(table, symbol) ? kept.name : MAP_ABSENT;
        buffer_add(&bytes, &kept, sizeof kept);
    }
    vec_each(module, &table->modules) {
        uint64_t words[] = { module->name, module->start, module->end };
        buffer_add(&bytes, words, sizeof words);
    }
    vec_each(name, &table->names.entries)
        buffer_add(&bytes, name->bytes, name->size + 1);
    if (!bytes.failed)
        cache_put(CACHE_NAME, bytes.data, bytes.size);
}

static bool is_consistent(const struct kernel_symbols *table)
{
    size_t names = table->names.entries.count;
    vec_each(module, &table->modules)
        if (module->name >= names)
            return false;
    vec_each(symbol, &table->symbols)
        if ((symbol->name >= names && symbol->name != MAP_ABSENT) ||
            symbol->module >= table->modules.count)
            return false;
    return table->symbols.count > 0;
}

static bool decode(struct kernel_symbols *table, const struct cached_file *file, uint64_t key)
{
    struct cursor in = cursor_over(file->bytes, file->size);
    const struct header *header = (const void *)cursor_bytes(&in, sizeof *header);
    if (!header || header->key != key || !header->symbols)
        return false;
    size_t symbol_bytes = header->symbols * sizeof *table->symbols.items;
    const uint8_t *symbols = cursor_bytes(&in, symbol_bytes);
    struct cursor modules = cursor_slice(&in, 3 * sizeof(uint64_t) * header->modules);
    if (in.overrun || !vec_resize(&table->symbols, header->symbols) ||
        !vec_resize(&table->modules, header->modules))
        return false;
    memcpy(table->symbols.items, symbols, symbol_bytes);
    vec_each(module, &table->modules) {
        module->name = (uint32_t)cursor_u64(&modules);
        module->start = cursor_u64(&modules);
        module->end = cursor_u64(&modules);
    }
    while (cursor_left(&in)) {
        size_t start = in.pos;
        const char *name = cursor_string(&in);
        if (in.overrun || !interner_append(&table->names, name, in.pos - start - 1))
            return false;
    }
    return is_consistent(table);
}

bool kernel_cache_load(struct kernel_symbols *table, uint64_t key)
{
    SCOPED(cached_file_close) struct cached_file file = cache_get(CACHE_NAME);
    if (decode(table, &file, key)) {
        table->is_cached = true;
        return true;
    }
    kernel_symbols_free(table);
    return false;
}
