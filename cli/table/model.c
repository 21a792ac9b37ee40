#include "cli/table/model.h"

#include "core/base/buffer.h"
#include "core/query/select/name_list.h"
#include "core/query/tree/reshape.h"

#include <math.h>

void table_model_free(struct table_model *model)
{
    report_table_free(&model->table);
    row_graph_index_free(&model->graphs);
    vec_free(&model->functions);
    memset(model, 0, sizeof *model);
}

/* Whether the name also stands for functions that are shown under another, as overloads are. */
static bool has_other_spellings(const struct profile *profile, const char *name)
{
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        if (function->name != function->plain_name &&
            strcmp(profile_string(profile, function->name), name) != 0 &&
            profile_function_has_name(profile, id, name))
            return true;
    }
    return false;
}

/* A filter on code needs its key in the table. As in perf, a key with one value has no column. */
static void choose_columns(struct table_model *model)
{
    const struct report_layout *layout = &model->layout;
    const char *filters[REPORT_KEYS] = {
        [KEY_COMM] = layout->comms, [KEY_DSO] = layout->dsos, [KEY_SYMBOL] = layout->symbols
    };
    bool *keys = model->table.keys;
    if (layout->children)
        model->columns[model->column_count++] = COLUMN_CHILDREN;
    model->columns[model->column_count++] = COLUMN_SELF;
    if (layout->shows_samples)
        model->columns[model->column_count++] = COLUMN_SAMPLES;
    if (layout->shows_period)
        model->columns[model->column_count++] = COLUMN_PERIOD;

    size_t varying = 0;
    for (unsigned key = 0; key < REPORT_KEYS; key++)
        model->only_value[key] = filters[key] && !strchr(filters[key], ',') ? filters[key] : NULL;
    if (layout->symbols && has_other_spellings(model->profile, layout->symbols))
        model->only_value[KEY_SYMBOL] = NULL;
    for (size_t i = 0; i < layout->key_count; i++)
        varying += !model->only_value[layout->keys[i]];
    for (size_t i = 0; i < layout->key_count; i++) {
        enum report_key key = layout->keys[i];
        keys[key] = true;
        if (!varying)
            model->only_value[key] = NULL;
        if (!model->only_value[key])
            model->columns[model->column_count++] = key;
    }
    const bool needed[REPORT_KEYS] = {
        [KEY_SYMBOL] = layout->symbols || layout->hides_unnamed,
        [KEY_DSO] =
            !keys[KEY_SYMBOL] && (layout->dsos || layout->hides_kernel || layout->hides_user),
    };
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (needed[key] && !keys[key] && !model->only_value[key])
            model->columns[model->column_count++] = key;
        keys[key] |= needed[key];
    }
}

static bool is_listed(const struct profile *profile, function_id function, const char *list)
{
    SCOPED(buffer_free) struct buffer name = { 0 };
    if (name_list_has(list, profile_string(profile, profile->functions.items[function].name)))
        return true;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = name_list_first(list);
        name.size = 0;
        buffer_add(&name, list, length);
        if (profile_function_has_name(profile, function, buffer_text(&name)))
            return true;
    }
    return false;
}

static bool passes_filters(const struct table_model *model, const struct report_row *row)
{
    const struct report_layout *layout = &model->layout;
    const struct profile *p = model->profile;
    const struct module *module = &p->modules.items[row->code->module];
    const struct function *function = &p->functions.items[row->code->function];
    if ((module->kind == MODULE_KERNEL ? layout->hides_kernel : layout->hides_user) ||
        (layout->hides_unnamed && (!row->code->function || (function->flags & FUNCTION_UNNAMED))))
        return false;
    return (!layout->dsos || name_list_has(layout->dsos, profile_string(p, module->name)) ||
            name_list_has(layout->dsos, profile_string(p, module->path))) &&
           (!layout->symbols || is_listed(p, row->code->function, layout->symbols));
}

/* As in perf, a filter on threads hides rows but leaves their samples in the total, while the time
 * range and the CPUs choose the samples. */
static bool total_of_all_threads(struct table_model *model, const struct selection *selection,
                                 struct error *err)
{
    const struct event *event = model->table.tree.event;
    struct selection wider = *selection;
    if (!selection_filters_threads(selection))
        return true;
    wider.pids.count = wider.processes.count = wider.tids.count = wider.comms.count = 0;
    SCOPED(vec_release) u32_vec rows = { 0 };
    if (!selection_rows(&wider, model->profile, event, &rows))
        return error_no_memory(err);
    model->table.tree.total = (struct amount){ 0 };
    vec_each(row, &rows)
        amount_add(&model->table.tree.total, spans_amount(&model->table.tree.spans, *row));
    return true;
}

/* Returns the self amount of the rows that pass. */
static struct amount filter_rows(struct table_model *model)
{
    struct amount remaining = { 0 };
    size_t kept = 0;
    vec_each(row, &model->table.rows) {
        struct amount amount = table_model_amount(model, row);
        if (amount_is_some(amount) && passes_filters(model, row)) {
            amount_add(&remaining, row->self);
            model->table.rows.items[kept++] = *row;
        }
    }
    model->table.rows.count = kept;
    return remaining;
}

static void drop_small_rows(struct table_model *model)
{
    size_t kept = 0;
    vec_each(row, &model->table.rows)
        if (fabs(table_model_share(model, table_model_amount(model, row))) >=
            model->layout.min_share)
            model->table.rows.items[kept++] = *row;
    model->table.rows.count = kept;
}

static bool find_function_uses(struct table_model *model)
{
    if (!vec_resize(&model->functions, model->profile->functions.count))
        return false;
    vec_each(node, &model->table.tree.nodes) {
        struct function_use *use = &model->functions.items[node->function];
        use->min_depth = use->min_depth ? MIN(use->min_depth, node->depth) : node->depth;
        use->called |= !node->inlined;
    }
    return true;
}

/* Of rows with equal totals, callers come first. No two rows are equal. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct table_model *model = context;
    const struct profile *p = model->profile;
    const struct report_row *a = left, *b = right;
    function_id first = a->code->function, second = b->code->function;
    int order = COMPARE(table_model_amount(model, b).weight, table_model_amount(model, a).weight);
    if (!order && model->layout.children)
        order = COMPARE(model->functions.items[first].min_depth,
                        model->functions.items[second].min_depth);
    if (!order)
        order = strcmp(profile_string(p, p->functions.items[first].name),
                       profile_string(p, p->functions.items[second].name));
    order = order ? order : COMPARE(a->task, b->task);
    return order ? order : memcmp(a->code, b->code, sizeof *a->code);
}

bool table_model_build(struct table_model *model, const struct profile *profile,
                       const struct selection *selection, const struct report_layout *layout,
                       struct error *err)
{
    model->profile = profile;
    model->layout = *layout;
    model->graphs.table = &model->table;
    model->table.tree.labels.columns = layout->labels;
    choose_columns(model);
    if (!report_table_build(&model->table, profile, selection, err))
        return false;
    struct amount remaining = filter_rows(model);
    /* Callers' totals hold samples that a filter on code has hidden. */
    if (layout->relative && !layout->children)
        model->table.tree.total = remaining;
    else if (!layout->relative && !total_of_all_threads(model, selection, err))
        return false;
    drop_small_rows(model);
    if (!find_function_uses(model))
        return error_no_memory(err);
    if (model->table.rows.count)
        qsort_r(model->table.rows.items, model->table.rows.count, sizeof(struct report_row),
                compare_rows, model);
    return true;
}

bool table_model_graph(struct table_model *model, const struct report_row *row, uint32_t max_depth,
                       row_graph *graph)
{
    const struct graph_layout *layout = &model->layout.graph;
    model->graphs.max_depth = max_depth;
    if (!row_graph_build(graph, &model->graphs, row, layout->order, model->layout.children))
        return false;
    vec_each(node, graph) {
        uint32_t *link = &node->first_child;
        for (uint32_t shown = 0; *link && (!layout->max_branches || shown < layout->max_branches);)
            if (fabs(table_model_branch_share(model, graph, *link)) < layout->min_share) {
                *link = graph->items[*link].next_sibling;
            } else {
                link = &graph->items[*link].next_sibling;
                shown++;
            }
        *link = 0;
    }
    return true;
}

double table_model_branch_share(const struct table_model *model, const row_graph *graph,
                                uint32_t node)
{
    const struct graph_node *branch = &graph->items[node], *parent = &graph->items[branch->parent];
    int64_t branches = parent->total.weight - parent->ending.weight;
    if (model->layout.graph.style != GRAPH_FRACTAL)
        return table_model_share(model, branch->total);
    return branches ? (double)branch->total.weight / (double)branches : 0;
}
