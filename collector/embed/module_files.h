/* The files that a module's code and lines are read from: those that a recording still has open,
 * or else ones with its build ID. */
#pragma once

#include "collector/symbols/binary_symbols.h"
#include "collector/symbols/debug_info.h"
#include "collector/symbols/go_table.h"

struct module_files {
    struct binary_symbols *symbols; /* NULL if none are open */
    struct debug_info *debug_info;  /* or NULL */
    const struct go_table *go;      /* or NULL */
    const struct file_view *view;   /* of a process that ran it; NULL is hearth's own */
};

struct file_lender {
    const struct search_paths *paths;
    /* May be NULL. What it gives must stay open and otherwise unused while the shelf is in use. */
    struct module_files (*lend)(void *context, module_id module);
    void *context;
};

/* Set `profile` and `lender` in a zeroed one. */
struct module_shelf {
    const struct profile *profile;
    struct file_lender lender;
    VEC(struct shelved_module *) by_module;
    size_t opened;
};

/* NULL if nothing of the module can be read. */
const struct module_files *module_shelf_get(struct module_shelf *shelf, module_id module);
void module_shelf_free(struct module_shelf *shelf);

/* The module's own executable file, if it is there and as it was when opened; else NULL. */
const struct elf_file *module_binary(const struct module_files *files);
/* The function, or the piece of one, that holds an address. Empty if nothing tells. */
struct bounds module_function_at(const struct module_files *files, uint64_t address);
