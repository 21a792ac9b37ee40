/* Why a function has no source text or no assembly, and how to get it. */
#pragma once

#include "core/query/annotate/annotation.h"

/* Constant sentences, or NULL if nothing is missing. */
const char *why_no_source(const struct annotation *annotation);
const char *why_no_code(const struct annotation *annotation);

/* The embedded text that covers the line's function, or NULL. */
const struct source_text *source_of_line(const struct profile *profile,
                                         const struct annotated_line *line);
