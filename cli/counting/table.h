/* Prints a tally: in perf's layout, as perf's separated fields, or as JSON. */
#pragma once

#include "cli/counting/tally.h"

#include <stdio.h>

/* The whole of a count. */
void print_tally(FILE *out, const struct tally *tally);
/* One interval, which ended this long after the start. */
void print_interval(FILE *out, const struct tally *tally, int64_t time_ns, bool is_first);
