/* One event's report table with a layout applied: the rows that pass its filters, in order, and the
 * text of their cells. The text, the JSON and the interactive table all show one of these. */
#pragma once

#include "cli/report/layout.h"

struct function_use {
    uint32_t least_depth;
    bool called; /* somewhere, and not only inlined */
};

/* Zero-initialise it. It borrows from the profile, and must not move once built. */
struct sheet {
    const struct profile *profile;
    struct report_layout layout;
    struct report_table
        table; /* its rows are the sheet's; its tree's total is what shares are of */
    struct graph_maker graphs;
    VEC(struct function_use) functions;
    unsigned columns[COLUMN_KINDS];
    size_t column_count;
    const char *left_out[REPORT_KEYS]; /* the one value of a key that needs no column; or NULL */
};

bool sheet_build(struct sheet *sheet, const struct profile *profile,
                 const struct selection *selection, const struct report_layout *layout,
                 struct error *err) MUST_CHECK;
void sheet_free(struct sheet *sheet); /* leaves it zeroed */

/* What a row is sorted by. */
static inline struct amount sheet_amount(const struct sheet *sheet, const struct report_row *row)
{
    return sheet->layout.children ? row->total : row->self;
}

static inline double sheet_share(const struct sheet *sheet, struct amount part)
{
    return call_tree_share(&sheet->table.tree, part);
}

/* Replaces the graph with the row's, less the branches that the layout hides. False when memory
 * runs out. */
bool sheet_graph(struct sheet *sheet, const struct report_row *row, row_graph *graph) MUST_CHECK;
/* The share to show for a graph's node, which in a fractal is of its parent's branches. */
double sheet_branch_share(const struct sheet *sheet, const row_graph *graph, uint32_t node);

/* Whether any sample of the event has a caller. */
bool event_has_callers(const struct profile *profile, const struct event *event);
