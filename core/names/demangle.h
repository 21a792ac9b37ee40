/* Demangles symbols into the names that programmers wrote. */
#pragma once

#include "core/base/buffer.h"

/* Returns the length of a symbol without its version (@@GLIBC_2.2.5) and without the suffixes that
 * mark a compiler's clones and split parts of a function (.constprop.0, .cold, .llvm.123). */
size_t linkage_name_length(const char *symbol);

/* Returns the suffix with which link-time optimization distinguishes static functions of one name,
 * such as .lto_priv.1. *length is 0 if there is none. */
const char *private_suffix(const char *symbol, size_t *length);

/* Whether it begins as a C++ or Rust symbol does. */
static inline bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Appends the C++, Rust, D or OCaml name, without parameter lists, hash or ABI tags. Any other name
 * is appended as it is. A final @plt is kept. */
void demangle_plain(struct buffer *out, const char *linkage_name);
/* Appends the name with its parameter lists, if the linkage name has them, whether it is mangled or
 * written out by a runtime or another tool. Returns the work done, in units of about one printed
 * byte, because a short name can be expensive. */
size_t demangle_signature(struct buffer *out, const char *linkage_name);

/* Returns where a demangled name ends and its parameter list, with any qualifiers, begins. */
size_t length_without_parameters(const char *name, size_t length);
/* One C++ constructor or destructor compiles to several functions. Returns which one this is:
 * "complete", "base" or "deleting". Returns "" for any other function. */
const char *constructor_variant(const char *linkage_name);
/* Appends the start of a Rust symbol's hash, an OCaml symbol's number, or the source positions of
 * the lambdas that identify an inlined C++ function. Appends nothing for other names. */
void add_instance_id(struct buffer *out, const char *linkage_name, size_t length);
