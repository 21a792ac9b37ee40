#include "cli/table/print.h"

/* In preorder with depths, since readers of JSON refuse deep nesting. */
static bool write_graph(struct json_writer *json, struct table_model *model,
                        const struct report_row *row)
{
    const struct profile *p = model->profile;
    SCOPED(vec_release) row_graph graph = { 0 };
    if (!table_model_graph(model, row, model->layout.graph.max_depth, &graph))
        return false;
    jw_array(json, "call_graph");
    for (uint32_t id = 0, depth = 0; (id = row_graph_next(&graph, id, true, &depth));) {
        const struct graph_node *node = &graph.items[id];
        jw_object(json, NULL);
        jw_int(json, "depth", depth - 1);
        jw_string(json, "symbol", profile_string(p, p->functions.items[node->function].name));
        jw_bool(json, "inlined", node->inlined);
        if (node->is_cut)
            jw_bool(json, "cut", true);
        jw_decimal(json, "weight", node->total.weight, model->table.tree.event->decimals);
        jw_int(json, "samples", node->total.samples);
        jw_double(json, "share", table_model_branch_share(model, &graph, id));
        jw_end_object(json);
    }
    jw_end_array(json);
    return true;
}

bool table_model_write_members(struct json_writer *json, struct table_model *model, size_t max_rows,
                               bool with_graphs)
{
    const struct report_table *table = &model->table;
    call_tree_write_heading(&table->tree, json);
    jw_int(json, "row_count", (int64_t)table->rows.count);
    jw_array(json, "rows");
    for (size_t i = 0; i < MIN(max_rows, table->rows.count) && !json->sink->failure; i++) {
        const struct report_row *row = &table->rows.items[i];
        jw_object(json, NULL);
        report_row_write_members(table, row, json);
        if (with_graphs && !write_graph(json, model, row))
            return false;
        jw_end_object(json);
    }
    jw_end_array(json);
    return true;
}
