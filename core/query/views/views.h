/* The queries that a server answers below a profile, by name. */
#pragma once

#include "core/query/answer.h"

struct view {
    const char *name;
    view_answer *answer;
    const char *media_type; /* of what it writes; NULL for JSON */
};

/* NULL past the last view. */
const struct view *view_at(size_t index);
/* Fails with ENOENT, and lists the views, if none has the name. */
const struct view *view_find(const char *name, struct error *err);
