/* D's symbols, as the language's ABI describes them. libiberty's demangler for them has no bound on
 * its time, stack or memory, and exits when that runs out, so it cannot be given a stranger's name.
 */
#pragma once

#include "core/base/buffer.h"

/* Appends a name such as app.Grid!(long).step. False, with nothing appended, unless the whole
 * symbol is valid and of a sensible size. Adds to `work`, as demangle_signature counts it. */
bool demangle_d(struct buffer *out, const char *symbol, bool with_parameters, size_t *work);
