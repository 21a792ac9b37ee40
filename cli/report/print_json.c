#include "cli/report/print.h"
#include "core/query/function_ref.h"

static void write_keys(struct json_writer *json, const struct sheet *sheet,
                       const struct report_row *row)
{
    const struct profile *p = sheet->profile;
    const struct function *function = &p->functions.items[row->code->function];
    const struct module *module = &p->modules.items[row->code->module];
    const bool *by = sheet->table.keys;
    const uint32_t ids[] = {
        [KEY_PID] = row->task->pid, [KEY_TID] = row->task->tid, [KEY_CPU] = row->task->cpu
    };
    if (by[KEY_COMM])
        jw_string(json, "comm", profile_string(p, row->task->comm));
    for (unsigned key = KEY_PID; key <= KEY_CPU; key++)
        if (by[key])
            jw_int(json, report_key_names[key], ids[key]);
    if (by[KEY_DSO])
        jw_string(json, "dso", profile_string(p, module->name));
    if (by[KEY_SYMBOL]) {
        jw_string(json, "symbol", profile_string(p, function->name));
        jw_string(json, "key", function_key(p, row->code->function).text);
        jw_string(json, "linkage_name", profile_string(p, function->linkage_name));
        jw_string(json, "module", profile_string(p, module->name));
    }
    if (by[KEY_SYMBOL] || by[KEY_DSO])
        jw_string(json, "kind", module_kind_name(module->kind));
    if (by[KEY_SRCLINE]) {
        SCOPED(buffer_free) struct buffer place = { 0 };
        buffer_add_text(&place, profile_string(p, row->code->file));
        if (row->code->line)
            buffer_printf(&place, ":%u", row->code->line);
        jw_string(json, "srcline", buffer_text(&place));
    }
}

/* In preorder with depths, since readers of JSON refuse deep nesting. */
static bool write_graph(struct json_writer *json, struct sheet *sheet, const struct report_row *row)
{
    const struct profile *p = sheet->profile;
    SCOPED(vec_release) row_graph graph = { 0 };
    if (!sheet_graph(sheet, row, &graph))
        return false;
    jw_array(json, "call_graph");
    for (uint32_t id = 0, depth = 0; (id = row_graph_next(&graph, id, true, &depth));) {
        const struct graph_node *node = &graph.items[id];
        jw_object(json, NULL);
        jw_int(json, "depth", depth - 1);
        jw_string(json, "symbol", profile_string(p, p->functions.items[node->function].name));
        jw_bool(json, "inlined", node->inlined);
        jw_decimal(json, "weight", node->total.weight, sheet->table.tree.event->decimals);
        jw_int(json, "samples", node->total.samples);
        jw_double(json, "share", sheet_branch_share(sheet, &graph, id));
        jw_end_object(json);
    }
    jw_end_array(json);
    return true;
}

bool write_sheet_members(struct json_writer *json, struct sheet *sheet, size_t most_rows,
                         bool with_graphs)
{
    const struct report_table *table = &sheet->table;
    call_tree_write_heading(&table->tree, json);
    jw_int(json, "row_count", (int64_t)table->rows.count);
    jw_array(json, "rows");
    for (size_t i = 0; i < MIN(most_rows, table->rows.count) && !json->sink->failure; i++) {
        const struct report_row *row = &table->rows.items[i];
        jw_object(json, NULL);
        write_keys(json, sheet, row);
        call_tree_write_self_and_total(&table->tree, json, row->self, row->total);
        if (with_graphs && !write_graph(json, sheet, row))
            return false;
        jw_end_object(json);
    }
    jw_end_array(json);
    return true;
}
