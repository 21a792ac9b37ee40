/* One run of `stat`: starts the command, opens the counters, waits, and reads them. */
#pragma once

#include "cli/base/signals.h"
#include "cli/stat/totals.h"

#include <stdio.h>

struct run_result {
    int status; /* the command's, or one of those in launch.h with *err set */
    bool counted, interrupted;
};

/* Adds the run to the totals, or with -I prints each interval to `out`. The signals must be
 * blocked. */
struct run_result count_one_run(struct totals *totals, const struct signals *signals, FILE *out,
                                struct error *err);
