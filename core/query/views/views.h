/* The table of views: the queries that the server runs on a profile, by name. */
#pragma once

#include "core/query/views/reply/reply.h"

struct view {
    const char *name;
    view_fn *reply;
    const char *media_type; /* of what it writes; NULL for JSON */
};

/* Returns NULL past the last view. */
const struct view *view_at(size_t index);
/* Fails with ENOENT, and lists the views, if none has the name. */
const struct view *view_find(const char *name, struct error *err);
