/* Prints a flame view as flat arrays, with only the functions and modules that it shows. */
#include "core/query/flame/view.h"
#include "core/query/flame/zoom.h"
#include "core/query/function_table.h"

enum { NODE_INLINED = 1, NODE_HAS_HIDDEN_CHILDREN = 2, NODE_MATCHES = 4, NODE_OPEN = 8 };

static uint32_t add_row(struct function_table *table, const struct unfolding *unfolding,
                        const struct branch *branch)
{
    if (branch->kind == BRANCH_FUNCTION)
        return function_table_add(table, unfolding->tree->nodes.items[branch->node].frame);
    if (branch->kind == BRANCH_GROUP)
        return function_table_add_label(table, group_label(unfolding, branch->subject).text, true);
    return function_table_add_label(table, "all", false);
}

static int box_flags(const struct flame_box *box)
{
    return (box->branch.inlined ? NODE_INLINED : 0) | (box->branch.matches ? NODE_MATCHES : 0) |
           (box->hidden_children ? NODE_HAS_HIDDEN_CHILDREN : 0) | (box->open ? NODE_OPEN : 0);
}

static void write_nodes(const struct flame_view *view, const u32_vec *row_of_box,
                        const struct call_tree *tree, struct json_writer *json)
{
    unsigned decimals = tree->event->decimals;
#define COLUMN(key, ...) JSON_COLUMN(json, key, box, &view->boxes, __VA_ARGS__)
    jw_object(json, "nodes");
    COLUMN("parent", jw_int, box->depth ? (int64_t)box->parent : -1);
    JSON_COLUMN(json, "function", row, row_of_box, jw_int, *row);
    if (view->is_outline) {
        COLUMN("rank", jw_int, box->rank);
        COLUMN("children", jw_int, box->child_count);
    } else {
        COLUMN("start", jw_decimal, box->branch.start, decimals);
    }
    COLUMN("weight", jw_decimal, box->branch.total.weight, decimals);
    COLUMN("self", jw_decimal, box->branch.self, decimals);
    COLUMN("samples", jw_int, box->branch.total.samples);
    if (tree->spans.states)
        COLUMN("waiting", jw_int, box->branch.total.waiting);
    COLUMN("flags", jw_int, box_flags(box));
    COLUMN("matched", jw_decimal, box->branch.matched, decimals);
    COLUMN("hash", jw_string, call_path_name(branch_path(&box->branch)).text);
    jw_end_object(json);
}

bool flame_view_begin_json(const struct flame_view *view, const struct unfolding *unfolding,
                           struct json_writer *json)
{
    const struct call_tree *tree = unfolding->tree;
    SCOPED(function_table_free) struct function_table table = { tree->profile };
    SCOPED(vec_release) u32_vec row_of_box = { 0 };
    vec_each(box, &view->boxes) {
        uint32_t row = add_row(&table, unfolding, &box->branch);
        if (row == MAP_ABSENT || !vec_push(&row_of_box, row))
            return false;
    }
    jw_object(json, NULL);
    call_tree_write_heading(tree, json);
    jw_int(json, "zoom", view->zoomed);
    jw_bool(json, "zoom_found", view->zoom_found);
    if (unfolding->search)
        call_tree_write_amount(tree, json, "search", unfolding->matched);
    else
        jw_literal(json, "search", "null");
    write_nodes(view, &row_of_box, tree, json);
    function_table_write(&table, json);
    return true;
}

bool flame_view_write_json(const struct flame_view *view, const struct unfolding *unfolding,
                           struct sink *out)
{
    struct json_writer json = { .sink = out };
    if (!flame_view_begin_json(view, unfolding, &json))
        return false;
    jw_end_object(&json);
    sink_char(out, '\n');
    return true;
}
