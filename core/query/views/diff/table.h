/* The `diff` view: the table of changes, searched, sorted and paged. */
#pragma once

#include "core/query/views/diff/changes.h"
#include "core/query/views/reply/paging.h"

/* Zero-initialise it. It borrows from the profiles and the parameters, and may not be moved. */
struct diff_table {
    struct comparison comparison;
    struct changes changes;
    VEC(const struct function_change *) listed; /* in order, on all pages */
    struct paging paging;

    /* Private. */
    struct search *search;
    unsigned sort;
    enum sort_order order;
    bool only_differing;
};

/* Parses the parameters. Fails with EINVAL for an unknown or invalid one. */
bool diff_table_parse(struct diff_table *table, struct params *params, struct error *err)
    MUST_CHECK;
bool diff_table_build(struct diff_table *table, const struct profile *base,
                      const struct profile *new, struct error *err) MUST_CHECK;
void diff_table_free(struct diff_table *table);

/* Returns the name of the row's module, preferring the new side's. */
const char *diff_table_module(const struct diff_table *table, const struct function_change *row);

void diff_table_write_members(const struct diff_table *table, struct json_writer *json);
void diff_table_write_row(const struct diff_table *table, struct json_writer *json,
                          const struct function_change *row);

comparison_view_fn diff_reply;
/* The view `diff`, for two parts of one profile. */
bool diff_reply_within(const struct profile *profile, struct params *params, struct sink *out,
                       struct error *err);
