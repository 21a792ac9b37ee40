/* The files that a module's code and lines are read from: those that a recording still has open,
 * or else ones with its build ID. */
#pragma once

#include "collector/runtimes/runtime.h"
#include "collector/symbols/binary_symbols.h"
#include "collector/symbols/dwarf/debug_info.h"

struct module_files {
    struct binary_symbols *symbols;       /* NULL if none are open */
    struct debug_info *debug_info;        /* or NULL */
    const struct runtime_binary *runtime; /* or NULL */
    const struct file_view *view;         /* of a process that ran it; NULL is hearth's own */
};

struct module_provider {
    const struct search_paths *paths;
    /* May be NULL. The files that it returns must stay open, and otherwise unused, while the cache
     * is in use. */
    struct module_files (*get)(void *context, module_id module);
    void *context;
};

/* Set `profile` and `provider` in a zeroed one. */
struct module_cache {
    const struct profile *profile;
    struct module_provider provider;
    VEC(struct cached_module *) by_module;
    size_t opened;
};

/* Returns NULL if none of the module's files can be read. */
const struct module_files *module_cache_get(struct module_cache *cache, module_id module);
void module_cache_free(struct module_cache *cache);

/* Returns the module's executable file if it is open and unchanged, or else NULL. */
const struct elf_file *module_binary(const struct module_files *files);
/* Returns the bounds of the function, or the part of one, that contains an address. They are empty
 * if it is unknown. */
struct bounds module_function_at(const struct module_files *files, uint64_t address);
