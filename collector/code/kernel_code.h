/* Turns kernel addresses into named locations. They are stored as offsets from their module's
 * text, so that a profile does not give away where the kernel was loaded. */
#pragma once

#include "collector/code/saved_kernel.h"
#include "core/profile/builder.h"

/* Zero-initialise all but `saved.origin` and `saved.paths`. */
struct kernel_code {
    struct saved_kernel saved; /* without an origin, it is the running kernel */
    bool loaded;
    struct kernel_symbols symbols;
    struct map location_by_address;
    u32_vec next_namesake;     /* by symbol */
    struct map symbol_by_name; /* by its hash; empty until a name is looked up */
};

/* Reads kallsyms, which the first lookup does otherwise. */
void kernel_code_load(struct kernel_code *kernel, struct builder *builder);
location_id kernel_code_location(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t address);
/* For a line of /proc/PID/stack, which has a name and an offset in place of the address. */
location_id kernel_code_printed_location(struct kernel_code *kernel, struct builder *builder,
                                         const char *line, size_t length);
/* The name of the function at the address, which it moves to the function's start. NULL if there
 * is none. */
const char *kernel_code_function(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t *address);
/* Takes a record of the kernel's mappings or symbols, from a file. */
void kernel_code_note(struct kernel_code *kernel, const struct record *record);
void kernel_code_free(struct kernel_code *kernel);
