/* Opens a comparison in the viewer. */
#pragma once

#include "cli/serve/serving.h"
#include "core/query/views/diff/comparison.h"

/* Serves until Ctrl-C, and returns the exit status. The server is prepared, and the comparison is
 * parsed but not opened. */
int diff_browse(struct serving *serving, const char *const paths[SIDES],
                struct comparison *comparison, struct error *err);
