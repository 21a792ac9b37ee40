/* A function's annotation as JSON. docs/api.md describes the reply. */
#pragma once

#include "core/query/annotate/annotation.h"
#include "core/query/answer.h"

view_answer annotate_answer;
bool annotation_write_json(const struct annotation *annotation, struct sink *out, struct error *err)
    MUST_CHECK;
