/* The table of changes: searched, sorted and paged. docs/api.md has its parameters and JSON. */
#pragma once

#include "core/query/diff/changes.h"

/* Zero-initialise it. It borrows from the profiles and the parameters, and may not be moved. */
struct diff_table {
    struct comparison comparison;
    struct changes changes;
    VEC(const struct function_change *) listed; /* in order, on all pages */
    uint32_t offset, limit;

    /* Its own. */
    struct search *search;
    unsigned sort, order;
    bool only_differing;
};

/* Takes all of the parameters or fails. */
bool diff_table_parse(struct diff_table *table, struct params *params, struct error *err)
    MUST_CHECK;
bool diff_table_build(struct diff_table *table, const struct profile *base,
                      const struct profile *new, struct error *err) MUST_CHECK;
void diff_table_free(struct diff_table *table);

/* The end of the page that begins at `offset`, in `listed`. */
static inline size_t diff_table_page_end(const struct diff_table *table)
{
    return MIN(table->listed.count, (size_t)table->offset + table->limit);
}

/* The name of the row's module, on the new side if that has it. */
const char *diff_table_module(const struct diff_table *table, const struct function_change *row);

void diff_table_write_members(const struct diff_table *table, struct json_writer *json);
void diff_table_write_row(const struct diff_table *table, struct json_writer *json,
                          const struct function_change *row);

comparison_answer diff_answer;
/* The view `diff`, for two parts of one profile. */
bool diff_answer_within(const struct profile *profile, struct params *params, struct sink *out,
                        struct error *err);
