/* Names without the parts that differ from build to build, or from tool to tool. Each function
 * appends to `out`. */
#pragma once

#include "core/base/buffer.h"

/* Less a symbol's version, and the suffixes of a compiler's copies: .isra.0, .llvm.123. */
void name_without_clone(struct buffer *out, const char *name);
/* Also less parameters, a Rust hash, a JIT's tier and path, and the numbers of a lambda. */
void name_essence(struct buffer *out, const char *name);
/* A module's, less its version or hash: libssl.so.3 and libssl-1.1.so give libssl. */
void name_of_library(struct buffer *out, const char *name);
/* Whether it is an address, as in libz.so+0x1a2b or 0x7f3a10, which not every format flags. */
bool name_is_address(const char *name);
