#include "cli/screen/outline.h"

#include "cli/screen/screen.h"
#include "cli/table/cells.h"
#include "core/query/select/function_ref.h"

/* What the lines below a node of a graph inherit. */
struct level {
    uint64_t id;
    uint32_t indent;
    bool all_open;
};

void table_outline_free(struct table_outline *outline)
{
    map_free(&outline->folds);
    vec_free(&outline->lines);
}

static uint64_t hash_string(const struct profile *profile, uint64_t hash, string_id id)
{
    return hash_mix(hash,
                    hash_bytes(profile_string(profile, id), profile_string_size(profile, id)));
}

static uint64_t row_id(const struct profile *p, const struct report_row *row)
{
    uint64_t id = hash_mix(pair_key(row->task->pid, row->task->tid),
                           pair_key(row->task->cpu, row->code->line));
    id = hash_string(p, hash_string(p, id, row->task->comm), row->code->file);
    id = hash_string(p, id, p->modules.items[row->code->module].name);
    return hash_mix(id, function_key_value(p, row->code->function));
}

static enum fold fold_of(const struct table_outline *outline, uint64_t id, bool all_open)
{
    uint32_t fold = map_get(&outline->folds, id);
    return fold != MAP_ABSENT ? (enum fold)fold : all_open ? FOLD_ALL_OPEN : FOLD_CLOSED;
}

/* A run of calls without a branch opens as one. */
static bool add_graph(struct table_outline *outline, struct table_model *model,
                      const struct report_row *row, struct level top)
{
    SCOPED(vec_release) row_graph graph = { 0 };
    SCOPED(vec_release) VEC(struct level) levels = { 0 };
    if (!table_model_graph(model, row, 0, &graph) || !vec_push(&levels, top))
        return false;
    bool descends = true;
    for (uint32_t id = 0, depth = 0; (id = row_graph_next(&graph, id, descends, &depth));) {
        const struct graph_node *node = &graph.items[id];
        struct level level = levels.items[depth - 1];
        bool branches = !row_graph_continues(&graph, id);
        level.id = hash_mix(level.id, function_key_value(model->profile, node->function));
        enum fold fold = fold_of(outline, level.id, level.all_open);
        descends = !branches || fold != FOLD_CLOSED;
        struct outline_line line = { level.id, row, level.indent, node->function, node->inlined };
        line.has_share = branches;
        line.can_open = branches && node->first_child;
        line.is_open = descends;
        line.amount = node->total;
        line.share = table_model_branch_share(model, &graph, id);
        level.indent += branches;
        level.all_open = fold == FOLD_ALL_OPEN;
        if (!vec_push(&outline->lines, line) || !vec_resize(&levels, depth + 1))
            return false;
        levels.items[depth] = level;
    }
    return true;
}

static bool row_has(const struct table_model *model, const struct report_row *row,
                    const char *search, struct buffer *cell)
{
    for (size_t i = 0; search[0] && i < model->column_count; i++)
        if (model->columns[i] < REPORT_KEYS &&
            text_has(cell_text(cell, model, row, model->columns[i]), search))
            return true;
    return !search[0];
}

bool table_outline_build(struct table_outline *outline, struct table_model *model,
                         const char *search)
{
    SCOPED(buffer_free) struct buffer cell = { 0 };
    bool has_graphs = event_has_callers(model->profile, model->table.tree.event);
    outline->lines.count = 0;
    vec_each(row, &model->table.rows) {
        if (!row_has(model, row, search, &cell))
            continue;
        struct outline_line line = { row_id(model->profile, row), row, 0, row->code->function };
        enum fold fold = fold_of(outline, line.id, false);
        line.can_open = has_graphs;
        line.is_open = has_graphs && fold != FOLD_CLOSED;
        line.share = table_model_share(model, table_model_amount(model, row));
        if (!vec_push(&outline->lines, line) ||
            (line.is_open &&
             !add_graph(outline, model, row, (struct level){ line.id, 1, fold == FOLD_ALL_OPEN })))
            return false;
    }
    return true;
}
