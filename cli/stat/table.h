/* Prints the totals in perf's layout, as perf's separated fields, or as JSON. */
#pragma once

#include "cli/stat/totals.h"

#include <stdio.h>

/* Prints the totals of all runs. */
void print_totals(FILE *out, const struct totals *totals);
/* Prints one interval, which ended `time_ns` after the start. */
void print_interval(FILE *out, const struct totals *totals, int64_t time_ns, bool is_first);
