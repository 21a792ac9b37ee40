/* One event's report table with a layout applied: the rows that pass its filters, in order, and the
 * text of their cells. The text, the JSON and the interactive table all show one of these. */
#pragma once

#include "cli/table/layout.h"

struct function_use {
    uint32_t min_depth;
    bool called; /* somewhere, and not only inlined */
};

/* Zero-initialise it. It borrows from the profile, and must not move once built. */
struct table_model {
    const struct profile *profile;
    struct report_layout layout;
    struct report_table
        table; /* its rows are the table's; its tree's total is what shares are of */
    struct row_graph_index graphs;
    VEC(struct function_use) functions;
    unsigned columns[COLUMN_KINDS];
    size_t column_count;
    const char *only_value[REPORT_KEYS]; /* the one value of a key that needs no column; or NULL */
};

bool table_model_build(struct table_model *model, const struct profile *profile,
                       const struct selection *selection, const struct report_layout *layout,
                       struct error *err) MUST_CHECK;
void table_model_free(struct table_model *model); /* leaves it zeroed */

/* What a row is sorted by. */
static inline struct amount table_model_amount(const struct table_model *model,
                                               const struct report_row *row)
{
    return model->layout.children ? row->total : row->self;
}

static inline double table_model_share(const struct table_model *model, struct amount part)
{
    return call_tree_share(&model->table.tree, part);
}

/* Replaces the graph with the row's, less the branches that the layout hides. A `max_depth` of 0
 * is no limit. False when memory runs out. */
bool table_model_graph(struct table_model *model, const struct report_row *row, uint32_t max_depth,
                       row_graph *graph) MUST_CHECK;
/* The share to show for a graph's node, which in a fractal is of its parent's branches. */
double table_model_branch_share(const struct table_model *model, const row_graph *graph,
                                uint32_t node);
