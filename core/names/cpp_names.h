/* Converts C++ names from the demangler and from DWARF to one plain form. */
#pragma once

#include "core/base/buffer.h"

/* Rewrites the text from `start` on. It drops ABI tags, and the parameter lists of lambdas and of
 * the functions around a local name: run(int) const::{lambda(char)#1} becomes run::{lambda#1}.
 * Those of types stay, as in function<bool (char)>. */
void cpp_name_simplify(struct buffer *name, size_t start);
