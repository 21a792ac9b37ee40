/* OCaml's symbols, such as camlStdlib__List__map_462 or, from OCaml 5.1, camlStdlib__List.map_462.
 */
#pragma once

#include "core/base/buffer.h"

/* Appends Stdlib.List.map. Returns false, with nothing appended, if the symbol has another form. */
bool demangle_ocaml(struct buffer *out, const char *symbol);
/* Returns the number that ends the symbol and distinguishes functions with one name, or NULL. */
const char *ocaml_stamp(const char *symbol);
