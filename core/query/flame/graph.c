#include "core/query/flame/graph.h"

static const char *const split_names[] = { "none", "process", "thread", NULL };
static const unsigned split_groupings[] = { 0, GROUP_BY_PROCESS, GROUP_BY_THREAD };

bool flame_graph_build(struct flame_graph *graph, const struct profile *profile,
                       struct params *params, struct error *err)
{
    struct unfolding *u = &graph->unfolding;
    unsigned split = SPLIT_NONE;
    if (!params_flag(params, "inverted", &u->inverted, err) ||
        !params_choice(params, "split", split_names, &split, err) ||
        !search_parse(&u->search, params, err) ||
        !selection_parse(&graph->selection, params, err) || !params_refuse_rest(params, err))
        return false;
    u->tree = &graph->tree;
    u->split = split;
    return call_tree_build(&graph->tree, profile, &graph->selection, CALLS_BY_FUNCTION,
                           split_groupings[split], err) &&
           (split == SPLIT_NONE || event_require(graph->tree.event, SAMPLE_THREAD, "split", err));
}

void flame_graph_free(struct flame_graph *graph)
{
    search_release(&graph->unfolding.search);
    unfolding_free(&graph->unfolding);
    call_tree_free(&graph->tree);
    selection_free(&graph->selection);
}
