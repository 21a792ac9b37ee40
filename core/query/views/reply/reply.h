/* What all views have in common: their signature, and the start and end of a JSON reply.
 * docs/reference/api.md describes the public views, and docs/internals/web.md those for the
 * viewer. */
#pragma once

#include "core/base/json_writer.h"
#include "core/profile/profile.h"
#include "core/query/select/params.h"

/* Writes the reply to a query. An unknown or invalid parameter fails with EINVAL, before anything
 * is written to `out`. */
typedef bool view_fn(const struct profile *profile, struct params *params, struct sink *out,
                     struct error *err);

/* Opens the reply's top-level object. */
static inline struct json_writer json_reply_begin(struct sink *out)
{
    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    return json;
}

static inline void json_reply_end(struct json_writer *json)
{
    jw_end_object(json);
    sink_char(json->sink, '\n');
}
