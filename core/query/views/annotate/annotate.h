/* The `annotate` view: a function's annotation as JSON. */
#pragma once

#include "core/query/views/annotate/annotation.h"
#include "core/query/views/reply/reply.h"

view_fn annotate_reply;
bool annotation_write_json(const struct annotation *annotation, struct sink *out, struct error *err)
    MUST_CHECK;
