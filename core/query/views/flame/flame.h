/* The `flame` view: the part of a flamegraph that fits on a screen. The call tree view shows the
 * same graph as rows. */
#pragma once

#include "core/query/views/flame/branches.h"
#include "core/query/views/reply/reply.h"

/* Zero-initialise it, and do not move it. */
struct flame_graph {
    struct selection selection;
    struct call_tree tree;
    struct lazy_tree lazy_tree; /* not yet begun */
};

/* Parses `inverted`, `split`, the search and the selection, and rejects any other parameter that is
 * left. */
bool flame_graph_build(struct flame_graph *graph, const struct profile *profile,
                       struct params *params, struct error *err) MUST_CHECK;
void flame_graph_free(struct flame_graph *graph);

view_fn flame_reply;
