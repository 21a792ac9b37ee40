/* The call graph under one row of a report table, as perf draws it. */
#pragma once

#include "core/query/report/table.h"

enum graph_order {
    /* Calls run downward. A sample that ran in the row shows the whole way to it, and any other
     * shows what the row's outermost call led to. */
    ORDER_CALLER,
    ORDER_CALLEE, /* from the row's innermost call, up through its callers */
};

/* Node 0 is the row, and so 0 also means "none". Siblings are linked heaviest first. */
struct graph_node {
    function_id function;
    bool inlined;
    uint32_t parent, first_child, next_sibling;
    struct amount total, ending; /* the paths through it, and those that end at it */
};

typedef VEC(struct graph_node) row_graph;

/* What the graphs of one table share. Set `table`, and zero the rest. */
struct graph_maker {
    const struct report_table *table;
    u32_vec first_of_function, next_of_function; /* each function's nodes, in preorder */
};

/* Replaces the graph. Its root's total is the row's total if `with_children`, else its self. False
 * when memory runs out. */
bool row_graph_build(row_graph *graph, struct graph_maker *maker, const struct report_row *row,
                     enum graph_order order, bool with_children) MUST_CHECK;
void graph_maker_free(struct graph_maker *maker);

/* The node after this one in preorder, or 0 at the end. Keeps *depth, which is 0 for node 0. */
uint32_t row_graph_next(const row_graph *graph, uint32_t node, bool descends, uint32_t *depth);

/* Whether every path through its parent goes on to it, so that it has no share of its own. */
bool row_graph_continues(const row_graph *graph, uint32_t node);

/* The group whose key a row has. */
static inline const struct call_group *report_row_group(const struct report_row *row)
{
    return (const void *)((const char *)row->task - offsetof(struct call_group, key));
}
