/* The queries that a server answers below a profile, by name. */
#pragma once

#include "core/base/sink.h"
#include "core/profile/profile.h"
#include "core/query/params.h"

/* Takes all of the parameters or fails, and writes nothing to `out` before it knows which. */
typedef bool view_answer(const struct profile *profile, struct params *params, struct sink *out,
                         struct error *err);

struct view {
    const char *name;
    view_answer *answer;
    const char *media_type; /* of what it writes; NULL for JSON */
};

/* Fails with ENOENT, and lists the views, if none has the name. */
const struct view *view_find(const char *name, struct error *err);
