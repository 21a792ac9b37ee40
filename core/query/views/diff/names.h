/* Names without the parts that differ from build to build, or from tool to tool. Each function
 * appends to `out`. */
#pragma once

#include "core/base/buffer.h"

/* Removes a symbol's version and the suffixes of compiler clones, such as .isra.0 and .llvm.123. */
void name_without_clone(struct buffer *out, const char *name);
/* Also removes parameters, a Rust hash, a JIT's tier and path, and the numbers of a lambda. */
void name_normalized(struct buffer *out, const char *name);
/* Removes a module's version or hash: libssl.so.3 and libssl-1.1.so both become libssl. */
void name_of_library(struct buffer *out, const char *name);
/* Whether the name is an address, as in libz.so+0x1a2b or 0x7f3a10. Not every format flags
 * these. */
bool name_is_address(const char *name);
