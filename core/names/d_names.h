/* Demangles D symbols as the language's ABI describes them. libiberty's D demangler has no bound on
 * its time, stack or memory, and exits when memory runs out, so it cannot be given untrusted
 * names. */
#pragma once

#include "core/base/buffer.h"

/* Appends a name such as app.Grid!(long).step. Returns false, with nothing appended, unless the
 * whole symbol is valid and of a reasonable size. Adds to `work`, as demangle_signature counts
 * it. */
bool demangle_d(struct buffer *out, const char *symbol, bool with_parameters, size_t *work);
