/* Takes a 64-bit kernel's addresses out of texts, where they would tell an attacker how
 * that kernel lies in memory. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/map.h"

/* Zero-initialise it. */
struct pointer_mask {
    struct map numbers; /* by address */
    uint32_t count;
    struct buffer text;
};

/* The text with [pointer#N] for each address, whether in hex or decimal. An address always gets the
 * same number. Valid until the next call; NULL when memory runs out. */
const char *mask_kernel_pointers(struct pointer_mask *mask, const char *text);
/* The same for a name, where only hex counts, and a hash is not to be taken for an address. */
const char *mask_kernel_code(struct pointer_mask *mask, const char *name);
/* The N of an address. Running out of memory is noted in the mask's text. */
uint32_t pointer_number(struct pointer_mask *mask, uint64_t address);
bool is_kernel_address(uint64_t value);
void pointer_mask_free(struct pointer_mask *mask);
