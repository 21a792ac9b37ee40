/* The lines of the interactive table: a table's rows, and the open parts of their call graphs. */
#pragma once

#include "cli/table/model.h"

enum fold { FOLD_CLOSED, FOLD_OPEN, FOLD_ALL_OPEN };

struct outline_line {
    uint64_t id; /* made from names, so that it outlasts a change of profile */
    const struct report_row *row;
    uint32_t indent; /* 0 for the row itself */
    function_id function;
    bool inlined, has_share, can_open, is_open;
    struct amount amount;
    double share;
};

/* Zero-initialised means that all is closed. */
struct table_outline {
    struct map folds; /* an enum fold by id */
    VEC(struct outline_line) lines;
};

/* Replaces the lines with those of the rows that contain the text. Returns false if memory runs
 * out. */
bool table_outline_build(struct table_outline *outline, struct table_model *model,
                         const char *search) MUST_CHECK;
void table_outline_free(struct table_outline *outline);
