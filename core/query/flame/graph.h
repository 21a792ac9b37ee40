/* The graph that a request is about, which the flamegraph and the call tree view show parts of. */
#pragma once

#include "core/query/flame/branches.h"

/* Zero-initialise it, and do not move it. */
struct flame_graph {
    struct selection selection;
    struct call_tree tree;
    struct unfolding unfolding; /* not yet begun */
};

/* Takes inverted, split, the search and the selection, and refuses what is left. */
bool flame_graph_build(struct flame_graph *graph, const struct profile *profile,
                       struct params *params, struct error *err) MUST_CHECK;
void flame_graph_free(struct flame_graph *graph);
