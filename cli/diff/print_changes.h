/* What changed, from the whole down to the source lines. */
#pragma once

#include "cli/diff/printer.h"
#include "core/query/views/diff/culprits.h"
#include "core/query/views/diff/table.h"

/* Prints nothing if shares are compared. */
void print_whole(struct printer *p);
void print_functions(struct printer *p, const struct diff_table *table);
void print_lines(struct printer *p, const culprits *lines);
