/* Opens a comparison in the viewer. */
#pragma once

#include "cli/base/args.h"
#include "core/query/views/diff/comparison.h"

/* Serves until Ctrl-C, and returns the exit status. The comparison is parsed, but not opened. */
int diff_browse(const char *const paths[SIDES], struct comparison *comparison,
                const struct args *args, struct error *err);
