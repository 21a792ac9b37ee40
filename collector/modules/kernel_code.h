/* Symbolizes kernel addresses. They are stored as offsets from their module's text, so that a
 * profile does not reveal where the kernel was loaded. */
#pragma once

#include "collector/host/host.h"
#include "core/profile/builder.h"

/* Set `host` in a zeroed one. */
struct kernel_code {
    struct host *host;
    bool loaded;
    bool saw_unknown_code; /* since they were loaded */
    struct kernel_symbols symbols;
    struct map location_by_address;
};

/* Loads the kernel's symbols now. Otherwise the first lookup does. */
void kernel_code_load(struct kernel_code *kernel, struct builder *builder);
location_id kernel_code_location(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t address);
/* The same for a line of /proc/PID/stack, which has a name and an offset in place of the
 * address. */
location_id kernel_code_printed_location(struct kernel_code *kernel, struct builder *builder,
                                         const char *line, size_t length);
/* Returns the name of the function at the address, and moves the address to the function's start.
 * Returns NULL if there is none. */
const char *kernel_code_function(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t *address);
/* If code was sampled that the symbols lack, such as a new module's, the next lookup loads them
 * again. */
void kernel_code_refresh(struct kernel_code *kernel);
/* Takes a RECORD_KERNEL_MAPPING or a RECORD_KERNEL_SYMBOL. */
void kernel_code_add_record(struct kernel_code *kernel, const struct record *record);
void kernel_code_free(struct kernel_code *kernel);
