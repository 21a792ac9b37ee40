#include "core/query/flame/flame.h"

#include "core/query/flame/graph.h"
#include "core/query/flame/view.h"

bool flame_answer(const struct profile *profile, struct params *params, struct sink *out,
                  struct error *err)
{
    SCOPED(flame_graph_free) struct flame_graph graph = { 0 };
    SCOPED(flame_view_free) struct flame_view view = { 0 };
    if (!flame_view_parse(&view, params, err) || !flame_graph_build(&graph, profile, params, err) ||
        !call_tree_refuse_negative(&graph.tree, "a flamegraph", err))
        return false;
    if (!flame_view_choose(&view, &graph.unfolding))
        return error_no_memory(err);
    return search_check(graph.unfolding.search, err) &&
           (flame_view_write_json(&view, &graph.unfolding, out) || error_no_memory(err));
}
