/* The kernel that a file of records was made on. Its addresses are symbolized only with a kallsyms
 * that is verified to be that kernel's, adjusted for where the kernel was loaded at the time. */
#pragma once

#include "collector/symbols/jit_table.h"
#include "collector/symbols/kernel_symbols.h"
#include "collector/symbols/search/search_paths.h"
#include "core/profile/builder.h"

/* Zero-initialised means that nothing is known. */
struct saved_kernel {
    struct build_id build_id;
    char anchor[32]; /* a symbol whose address the file records, such as _text */
    uint64_t anchor_address;
    uint64_t slide; /* from an address in the file to the same place in the kallsyms */
    struct jit_table modules, generated;
};

/* Takes a RECORD_KERNEL_MAPPING or a RECORD_KERNEL_SYMBOL. */
void saved_kernel_add(struct saved_kernel *kernel, const struct record *record);
/* Fills the empty table, or leaves it empty and adds a notice. */
void saved_kernel_load(struct saved_kernel *kernel, const struct search_paths *paths,
                       bool is_this_system, struct kernel_symbols *symbols,
                       struct builder *builder);
struct kernel_place saved_kernel_place(const struct saved_kernel *kernel,
                                       const struct kernel_symbols *symbols, uint64_t address);
void saved_kernel_free(struct saved_kernel *kernel);
