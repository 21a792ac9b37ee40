/* Opens a comparison in the viewer. */
#pragma once

#include "cli/base/args.h"
#include "core/query/diff/noise.h"
#include "core/query/params.h"

/* Serves until Ctrl-C, and gives the exit status. The parameters are those of the table. */
int diff_browse(const char *const paths[SIDES], const struct params *params,
                const struct args *args, struct error *err);
