/* The names of a report's keys and each row's values for them, for the terminal and the API. */
#pragma once

#include "core/query/views/report/table.h"

#include <limits.h>

/* A row's value for a key other than a label: a text, a number, or for a source line both. */
struct report_cell {
    string_id text;
    uint32_t number;
};

struct cell_text {
    char text[PATH_MAX + 16];
};

extern const char *const report_key_names[KEY_LABEL];

static inline bool is_numeric_key(unsigned key)
{
    return key == KEY_PID || key == KEY_TID || key == KEY_CPU;
}

/* Returns "label:KEY" for a label, and "" for a label column that the table does not use. */
const char *report_key_name(const struct report_table *table, unsigned key);

struct report_cell report_row_cell(const struct report_table *table, const struct report_row *row,
                                   unsigned key);
/* The result may point into `scratch`, which can be NULL for a label or a command line. A label
 * that the row's samples lack is "", and so is NO_CPU. */
const char *report_row_text(const struct report_table *table, const struct report_row *row,
                            unsigned key, struct cell_text *scratch);
/* Returns the end of that text that a table shows: a path is shown without its folders. */
const char *report_text_as_shown(unsigned key, const char *text);
/* Orders rows by one key as it is shown, ascending. */
int report_rows_compare(const struct report_table *table, const struct report_row *left,
                        const struct report_row *right, unsigned key);

/* Writes the row's keys and amounts. */
void report_row_write_members(const struct report_table *table, const struct report_row *row,
                              struct json_writer *json);
