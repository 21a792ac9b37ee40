/* Explains why a function has no source text or no assembly, and how to get it. */
#pragma once

#include "core/query/views/annotate/annotation.h"

/* These return a constant string, or NULL if nothing is missing. */
const char *why_no_source(const struct annotation *annotation);
const char *why_no_code(const struct annotation *annotation);
