/* The kernel's functions, from the text of /proc/kallsyms and /proc/modules. */
#pragma once

#include "core/base/interner.h"

struct kernel_symbol {
    uint64_t start;
    uint32_t name;   /* an id in `names`, or MAP_ABSENT where code ends */
    uint32_t module; /* an index in `modules` */
};

struct kernel_module {
    uint32_t name;       /* "[kernel.kallsyms]" for the first, or as in "[ext4]" */
    uint64_t start, end; /* start is its lowest function */
};

/* Zero-initialised means empty, as it stays where the kernel hides its addresses. */
struct kernel_symbols {
    VEC(struct kernel_symbol) symbols;
    VEC(struct kernel_module) modules;
    struct interner names;
};

/* False when memory runs out. */
bool kernel_symbols_parse(struct kernel_symbols *table, const char *kallsyms, const char *modules)
    MUST_CHECK;
/* The same from a file, whose megabytes are never in memory at once. One that cannot be read to its
 * end gives no symbols. */
bool kernel_symbols_read(struct kernel_symbols *table, int kallsyms_fd, const char *modules)
    MUST_CHECK;
void kernel_symbols_free(struct kernel_symbols *table);
/* NULL for an address outside the known code. */
const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *table,
                                                uint64_t address);

/* All zero for an address that nothing is known of. The texts last as long as their table. */
struct kernel_place {
    const char *module, *function;
    uint64_t offset; /* from the module's lowest function */
};

struct kernel_place kernel_symbols_place(const struct kernel_symbols *table, uint64_t address);
