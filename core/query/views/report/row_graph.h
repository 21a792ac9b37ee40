/* The call graph under one row of a report table, as perf draws it. */
#pragma once

#include "core/query/views/report/table.h"

enum graph_order {
    /* From callers down to callees. A sample taken in the row shows the full path to it. Any other
     * sample shows the path below the row's outermost call. */
    ORDER_CALLER,
    ORDER_CALLEE, /* from the row's innermost call, up through its callers */
};

/* Node 0 is the row, and so 0 also means "none". Siblings are linked heaviest first. */
struct graph_node {
    function_id function;
    bool inlined;
    bool is_cut; /* some of the paths that end at it go deeper than `max_depth` */
    uint32_t parent, first_child, next_sibling;
    struct amount total, ending; /* the paths through it, and those that end at it */
};

typedef VEC(struct graph_node) row_graph;

/* An index that all the graphs of one table share. Set `table`, and zero the rest. */
struct row_graph_index {
    const struct report_table *table;
    uint32_t max_depth;                          /* of the next graph; 0 is no limit */
    u32_vec first_of_function, next_of_function; /* each function's nodes, in preorder */
};

/* Replaces the contents of `graph`. The root's total is the row's total if `with_children` is set,
 * and otherwise its self. Returns false if memory runs out. */
bool row_graph_build(row_graph *graph, struct row_graph_index *index, const struct report_row *row,
                     enum graph_order order, bool with_children) MUST_CHECK;
void row_graph_index_free(struct row_graph_index *index);

/* Returns the next node in preorder, or 0 at the end. Updates *depth, which is 0 for node 0. */
uint32_t row_graph_next(const row_graph *graph, uint32_t node, bool descends, uint32_t *depth);

/* Whether every path through the node's parent continues to it, so that its share is its
 * parent's. */
bool row_graph_continues(const row_graph *graph, uint32_t node);

/* Returns the group that the row belongs to. */
static inline const struct call_group *report_row_group(const struct report_row *row)
{
    return (const void *)((const char *)row->task - offsetof(struct call_group, key));
}
