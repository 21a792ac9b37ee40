/* From the names that linkers use to the ones that programmers wrote. */
#pragma once

#include "core/base/buffer.h"

/* The length of a symbol's name without its version (@@GLIBC_2.2.5) and without the suffixes that
 * mark a compiler's copies and pieces of a function (.constprop.0, .cold, .llvm.123). */
size_t linkage_name_length(const char *symbol);

static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Appends the C++ or Rust name, without parameter lists, hash or ABI tags. Any other name is
 * appended as it is. A final @plt is kept. */
void demangle_plain(struct buffer *out, const char *linkage_name);
