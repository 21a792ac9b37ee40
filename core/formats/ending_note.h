/* A whole file that is made from one that was not must still say that something is missing. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

/* Unless `from` was whole, adds a warning to `to`, which may be the same profile. The name of the
 * file that `from` came from may be NULL. */
bool note_ending(struct profile *to, const struct profile *from, const char *name,
                 struct error *err) MUST_CHECK;
