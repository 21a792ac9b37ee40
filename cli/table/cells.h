/* The text of a table's cells, in perf's forms, with `?` for whatever would control a terminal. */
#pragma once

#include "cli/table/model.h"
#include "core/base/text.h"

/* The title of a column of the event's counts. */
const char *count_title(const struct profile *profile, const struct event *event);
/* "12 samples", "1.20 s in 3 waits", or for wall-time just the time. */
struct short_text amount_text(const struct profile *profile, const struct event *event,
                              struct amount amount);

const char *column_title(const struct table_model *model, unsigned column);
/* Numbers and ids are aligned to the right. */
bool column_is_right_aligned(unsigned column);

/* Replaces the buffer's text, and returns it. */
const char *cell_text(struct buffer *out, const struct table_model *model,
                      const struct report_row *row, unsigned column);
/* For each of the table's columns, the widest of its title and its cells in the first rows. */
void measure_columns(const struct table_model *model, size_t rows, int widths[COLUMN_KINDS]);

void add_function_name(struct buffer *out, const struct profile *profile, function_id function,
                       bool inlined);
/* A share, a weight or a count, as the layout's call graphs show them. */
void add_branch_value(struct buffer *out, const struct table_model *model, struct amount amount,
                      double share);

/* The terminal columns that printable text takes. */
int shown_width(const char *text);
