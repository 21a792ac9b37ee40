/* From the names that linkers use to the ones that programmers wrote. */
#pragma once

#include "core/base/buffer.h"

/* The length of a symbol's name without its version (@@GLIBC_2.2.5) and without the suffixes that
 * mark a compiler's copies and pieces of a function (.constprop.0, .cold, .llvm.123). */
size_t linkage_name_length(const char *symbol);

/* The part of those suffixes with which link-time optimization tells apart static functions of one
 * name, such as .lto_priv.1. *length is 0 if there is none. */
const char *private_suffix(const char *symbol, size_t *length);

/* Whether it begins as a C++ or Rust symbol does. */
static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Appends the C++, Rust, D or OCaml name, without parameter lists, hash or ABI tags. Any other name
 * is appended as it is. A final @plt is kept. */
void demangle_plain(struct buffer *out, const char *linkage_name);
/* Appends the name with its parameter lists, where the linkage name has them, whether it is mangled
 * or spelled out as a runtime or another tool does. Returns the work that it took, in about the
 * cost of printing a byte, since a short name can take much. */
size_t demangle_signature(struct buffer *out, const char *linkage_name);

/* What follows V8's mark for the tier that compiled a function, as in *'hot or o+hot. */
const char *after_v8_tier(const char *name);

/* Where a demangled name ends and its parameter list, with any qualifiers, begins. */
size_t length_without_parameters(const char *name, size_t length);
/* Which of the functions that one C++ constructor or destructor compiles to this is: "complete",
 * "base" or "deleting". Otherwise "". */
const char *constructor_variant(const char *linkage_name);
/* Appends the start of a Rust symbol's hash, an OCaml symbol's number, or the places of the
 * lambdas that an inlined C++ function is known by; or nothing. */
void add_instance_id(struct buffer *out, const char *linkage_name, size_t length);
