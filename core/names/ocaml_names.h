/* OCaml's symbols, such as camlStdlib__List__map_462 or, from OCaml 5.1, camlStdlib__List.map_462.
 */
#pragma once

#include "core/base/buffer.h"

/* Appends Stdlib.List.map. False, with nothing appended, if the symbol has another form. */
bool demangle_ocaml(struct buffer *out, const char *symbol);
/* The number that ends the symbol and tells apart the functions of one name, or NULL. */
const char *ocaml_stamp(const char *symbol);
