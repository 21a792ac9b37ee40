/* The shape of every query that a server answers. */
#pragma once

#include "core/base/sink.h"
#include "core/profile/profile.h"
#include "core/query/params.h"

/* Takes all of the parameters or fails, and writes nothing to `out` before it knows which. */
typedef bool view_answer(const struct profile *profile, struct params *params, struct sink *out,
                         struct error *err);
