/* Names that another tool has already demangled, in part or in whole. */
#pragma once

#include "core/base/buffer.h"

/* Returns the length of the name without its version and any compiler's suffixes. */
size_t printed_name_length(const char *printed);

/* Fills an empty buffer with the plain name that a recording would show, or with a mangled name
 * that demangles to it. */
void printed_name_simplify(struct buffer *out, const char *printed);
