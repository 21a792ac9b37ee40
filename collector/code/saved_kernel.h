/* The kernel that a file of records was made on. Its functions are named only from a kallsyms that
 * is provably that kernel's, moved to where the kernel lay at the time. */
#pragma once

#include "collector/code/origin.h"
#include "collector/symbols/jit_table.h"
#include "collector/symbols/kernel_symbols.h"
#include "core/profile/builder.h"

/* Set the first two in a zeroed one. */
struct saved_kernel {
    const struct origin *origin;
    const struct search_paths *paths;

    struct build_id build_id;
    char anchor[32]; /* a symbol whose address the file gives, as in _text */
    uint64_t anchor_address;
    uint64_t slide; /* from an address in the file to the same place in the kallsyms */
    struct jit_table modules, generated;
};

/* Takes a RECORD_KERNEL_MAPPING or a RECORD_KERNEL_SYMBOL. */
void saved_kernel_note(struct saved_kernel *kernel, const struct record *record);
/* Fills the empty table, or leaves it so and adds a notice. */
void saved_kernel_load(struct saved_kernel *kernel, struct kernel_symbols *symbols,
                       struct builder *builder);
struct kernel_place saved_kernel_place(const struct saved_kernel *kernel,
                                       const struct kernel_symbols *symbols, uint64_t address);
void saved_kernel_free(struct saved_kernel *kernel);
