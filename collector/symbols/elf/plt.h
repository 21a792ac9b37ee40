/* Names the stubs through which a binary calls other libraries, as in memcpy@plt. Linkers lay
 * them out in many ways, so each stub is decoded for the slot that it jumps through, and takes
 * the name of that slot's relocation. */
#pragma once

#include "collector/symbols/elf/symbol_table.h"
#include "core/base/interner.h"

/* Zero-initialise. The first lookup finds the stubs, and the first that hits one names them. */
struct plt {
    symbol_table stubs;
    uint64_t start, end; /* around them all */
    struct map stub_by_slot;
    struct interner names;
    bool decoded, named;
};

/* Returns the named stub at an address, or NULL. `functions` names the resolvers of indirect
 * functions. */
struct symbol *plt_find(struct plt *plt, const struct elf_file *file, const symbol_table *functions,
                        uint64_t address);
void plt_free(struct plt *plt);
