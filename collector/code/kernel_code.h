/* Turns kernel addresses into named locations. They are stored as offsets from their module's
 * text, so that a profile does not give away where the kernel was loaded. */
#pragma once

#include "collector/symbols/kernel_symbols.h"
#include "core/profile/builder.h"

/* Zero-initialise. kallsyms is read by the first lookup. */
struct kernel_code {
    bool loaded;
    struct kernel_symbols symbols;
    struct map location_by_address;
};

location_id kernel_code_location(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t address);
void kernel_code_free(struct kernel_code *kernel);
