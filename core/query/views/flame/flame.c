#include "core/query/views/flame/flame.h"

#include "core/query/views/flame/view.h"

#include "core/query/select/selection_params.h"

bool flame_graph_build(struct flame_graph *graph, const struct profile *profile,
                       struct params *params, struct error *err)
{
    struct lazy_tree *lazy = &graph->lazy_tree;
    unsigned grouping;
    if (!params_flag(params, "inverted", &lazy->inverted, err) ||
        !flame_split_parse(&lazy->split, &grouping, &graph->tree, params, err) ||
        !search_parse(&lazy->search, params, err) ||
        !selection_take_rest(&graph->selection, profile, params, err))
        return false;
    lazy->tree = &graph->tree;
    return call_tree_recall(&graph->tree, profile, &graph->selection, CALLS_BY_FUNCTION, grouping,
                            err) &&
           flame_split_check(lazy->split, &graph->tree, err);
}

void flame_graph_free(struct flame_graph *graph)
{
    search_release(&graph->lazy_tree.search);
    lazy_tree_free(&graph->lazy_tree);
    call_tree_free(&graph->tree);
    selection_free(&graph->selection);
}

bool flame_reply(const struct profile *profile, struct params *params, struct sink *out,
                 struct error *err)
{
    SCOPED(flame_graph_free) struct flame_graph graph = { 0 };
    SCOPED(flame_view_free) struct flame_view view = { 0 };
    if (!flame_view_parse(&view, params, err) || !flame_graph_build(&graph, profile, params, err) ||
        !call_tree_refuse_negative(&graph.tree, "a flamegraph", err))
        return false;
    if (!flame_view_choose(&view, &graph.lazy_tree))
        return error_no_memory(err);
    if (!search_check(graph.lazy_tree.search, err))
        return false;
    return flame_view_write_json(&view, &graph.lazy_tree, out) || error_no_memory(err);
}
