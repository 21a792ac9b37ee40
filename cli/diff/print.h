/* The table of changes for a terminal, a pull request or a script. */
#pragma once

#include "core/query/views/diff/table.h"

enum diff_format { DIFF_TEXT, DIFF_MARKDOWN, DIFF_JSON };

struct diff_report {
    const struct diff_table *table;
    const char *paths[SIDES];
    enum diff_format format;
    bool has_limit;
    double limit; /* of --fail-above, in points */
};

/* Returns whether the row fails --fail-above, even if it is not listed. */
static inline bool is_regression(const struct diff_report *report,
                                 const struct function_change *row)
{
    return report->has_limit && 100 * row->self_growth > report->limit;
}

/* An output_writer for a struct diff_report. */
bool diff_report_write(const void *report, struct sink *out, struct error *err);
