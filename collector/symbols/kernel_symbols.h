/* The kernel's functions, from the text of /proc/kallsyms and /proc/modules. */
#pragma once

#include "core/base/interner.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct kernel_symbol {
    uint64_t start;
    uint32_t name;   /* an id in `names`, or MAP_ABSENT where code ends */
    uint32_t module; /* an index in `modules` */
};

struct kernel_module {
    uint32_t name;       /* KERNEL_PATH for the first, or as in "[ext4]" */
    uint64_t start, end; /* start is its lowest function */
};

/* Zero-initialised means empty. It stays empty if the kernel hides its addresses. */
struct kernel_symbols {
    VEC(struct kernel_symbol) symbols;
    VEC(struct kernel_module) modules;
    struct interner names;
    bool is_cached; /* see kernel_cache.h */
    /* A chained hash table of symbols by name, built at the first lookup. Each entry is a symbol's
     * index plus one, and 0 ends a chain. */
    u32_vec first_in_bucket, next_in_bucket;
};

/* Returns false if memory runs out. */
bool kernel_symbols_parse(struct kernel_symbols *table, const char *kallsyms, const char *modules)
    MUST_CHECK;
/* The same from a file, whose megabytes are never in memory at once. If it cannot be read to its
 * end, the table has no symbols. */
bool kernel_symbols_read(struct kernel_symbols *table, int kallsyms_fd, const char *modules)
    MUST_CHECK;
void kernel_symbols_free(struct kernel_symbols *table); /* leaves it empty */
/* Returns NULL for an address outside the known code. */
const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *table,
                                                uint64_t address);
/* Iterates over the symbols with this name, by address. Pass NULL as `previous` for the first.
 * Returns NULL after the last, or if memory runs out. */
const struct kernel_symbol *kernel_symbols_next_named(struct kernel_symbols *table,
                                                      const char *name, size_t length,
                                                      const struct kernel_symbol *previous);

/* All zero for an unknown address. The texts last as long as their table. */
struct kernel_place {
    const char *module, *function;
    uint64_t offset;                    /* from the module's lowest function */
    const struct kernel_symbol *symbol; /* NULL if the function is not from the table */
};

struct kernel_place kernel_symbols_place(const struct kernel_symbols *table, uint64_t address);
