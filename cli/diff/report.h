/* The report of `diff` and `compare`, for a terminal, a pull request or a script. */
#pragma once

#include "cli/base/args.h"
#include "core/query/views/diff/table.h"

enum { EXIT_REGRESSION = 3 };

/* --fail-above, the formats, --all and --open. */
extern const struct option_spec report_options[];

enum diff_format { DIFF_TEXT, DIFF_MARKDOWN, DIFF_JSON };

struct diff_report {
    enum diff_format format;
    bool has_limit;
    double limit; /* of --fail-above, as a share */

    const char *paths[SIDES];
    /* Only `compare` sets these. */
    const char *commands[SIDES];
    const char *ending, *ending_text; /* why no more runs were made: a word, and a sentence */
    const char *url;                  /* may be NULL */
};

/* Fails with EINVAL on wrong usage. */
bool diff_report_parse(struct diff_report *report, const struct args *args, struct error *err)
    MUST_CHECK;
/* Applies --all and --limit to a table that has been parsed. */
void diff_report_limit_rows(struct diff_table *table, const struct args *args);

/* Prints it on standard output, and returns the exit status. */
int diff_report_print(const struct diff_report *report, const struct diff_table *table,
                      struct error *err);
