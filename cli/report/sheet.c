#include "cli/report/sheet.h"

#include "core/base/buffer.h"
#include "core/query/name_list.h"

#include <math.h>

void sheet_free(struct sheet *sheet)
{
    report_table_free(&sheet->table);
    graph_maker_free(&sheet->graphs);
    vec_free(&sheet->functions);
    memset(sheet, 0, sizeof *sheet);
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
static void choose_columns(struct sheet *sheet)
{
    const struct report_layout *layout = &sheet->layout;
    const char *filters[REPORT_KEYS] = {
        [KEY_COMM] = layout->comms, [KEY_DSO] = layout->dsos, [KEY_SYMBOL] = layout->symbols
    };
    bool *keys = sheet->table.keys;
    if (layout->children)
        sheet->columns[sheet->column_count++] = COLUMN_CHILDREN;
    sheet->columns[sheet->column_count++] = COLUMN_SELF;
    if (layout->shows_samples)
        sheet->columns[sheet->column_count++] = COLUMN_SAMPLES;
    if (layout->shows_period)
        sheet->columns[sheet->column_count++] = COLUMN_PERIOD;

    size_t varying = 0;
    for (unsigned key = 0; key < REPORT_KEYS; key++)
        sheet->left_out[key] = filters[key] && !strchr(filters[key], ',') ? filters[key] : NULL;
    if (layout->symbols && has_other_spellings(sheet->profile, layout->symbols))
        sheet->left_out[KEY_SYMBOL] = NULL;
    for (size_t i = 0; i < layout->key_count; i++)
        varying += !sheet->left_out[layout->keys[i]];
    for (size_t i = 0; i < layout->key_count; i++) {
        enum report_key key = layout->keys[i];
        keys[key] = true;
        if (!varying)
            sheet->left_out[key] = NULL;
        if (!sheet->left_out[key])
            sheet->columns[sheet->column_count++] = key;
    }
    const bool needed[REPORT_KEYS] = {
        [KEY_SYMBOL] = layout->symbols || layout->hides_unnamed,
        [KEY_DSO] =
            !keys[KEY_SYMBOL] && (layout->dsos || layout->hides_kernel || layout->hides_user),
    };
    for (unsigned key = 0; key < REPORT_KEYS; key++) {
        if (needed[key] && !keys[key] && !sheet->left_out[key])
            sheet->columns[sheet->column_count++] = key;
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

static bool passes_filters(const struct sheet *sheet, const struct report_row *row)
{
    const struct report_layout *layout = &sheet->layout;
    const struct profile *p = sheet->profile;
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
static bool total_of_all_threads(struct sheet *sheet, const struct selection *selection,
                                 struct error *err)
{
    const struct event *event = sheet->table.tree.event;
    struct selection wider = *selection;
    if (!wider.pids.count && !wider.tids.count && !wider.comms.count)
        return true;
    wider.pids.count = wider.tids.count = wider.comms.count = 0;
    SCOPED(vec_release) u32_vec rows = { 0 };
    if (!selection_rows(&wider, sheet->profile, event, &rows))
        return error_no_memory(err);
    sheet->table.tree.total = (struct amount){ 0 };
    vec_each(row, &rows)
        amount_add(&sheet->table.tree.total, spans_amount(&sheet->table.tree.spans, *row));
    return true;
}

/* Gives the self amount of the rows that pass. */
static struct amount filter_rows(struct sheet *sheet)
{
    struct amount remaining = { 0 };
    size_t kept = 0;
    vec_each(row, &sheet->table.rows) {
        struct amount amount = sheet_amount(sheet, row);
        if (amount_is_some(amount) && passes_filters(sheet, row)) {
            amount_add(&remaining, row->self);
            sheet->table.rows.items[kept++] = *row;
        }
    }
    sheet->table.rows.count = kept;
    return remaining;
}

static void drop_small_rows(struct sheet *sheet)
{
    size_t kept = 0;
    vec_each(row, &sheet->table.rows)
        if (fabs(sheet_share(sheet, sheet_amount(sheet, row))) >= sheet->layout.least_share)
            sheet->table.rows.items[kept++] = *row;
    sheet->table.rows.count = kept;
}

static bool note_function_uses(struct sheet *sheet)
{
    if (!vec_resize(&sheet->functions, sheet->profile->functions.count))
        return false;
    vec_each(node, &sheet->table.tree.nodes) {
        struct function_use *use = &sheet->functions.items[node->function];
        use->least_depth = use->least_depth ? MIN(use->least_depth, node->depth) : node->depth;
        use->called |= !node->inlined;
    }
    return true;
}

/* Of rows with equal totals, callers come first. No two rows are equal. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct sheet *sheet = context;
    const struct profile *p = sheet->profile;
    const struct report_row *a = left, *b = right;
    function_id first = a->code->function, second = b->code->function;
    int order = COMPARE(sheet_amount(sheet, b).weight, sheet_amount(sheet, a).weight);
    if (!order && sheet->layout.children)
        order = COMPARE(sheet->functions.items[first].least_depth,
                        sheet->functions.items[second].least_depth);
    if (!order)
        order = strcmp(profile_string(p, p->functions.items[first].name),
                       profile_string(p, p->functions.items[second].name));
    order = order ? order : COMPARE(a->task, b->task);
    return order ? order : memcmp(a->code, b->code, sizeof *a->code);
}

bool sheet_build(struct sheet *sheet, const struct profile *profile,
                 const struct selection *selection, const struct report_layout *layout,
                 struct error *err)
{
    sheet->profile = profile;
    sheet->layout = *layout;
    sheet->graphs.table = &sheet->table;
    choose_columns(sheet);
    if (!report_table_build(&sheet->table, profile, selection, err))
        return false;
    struct amount remaining = filter_rows(sheet);
    /* Callers' totals hold samples that a filter on code has hidden. */
    if (layout->relative && !layout->children)
        sheet->table.tree.total = remaining;
    else if (!layout->relative && !total_of_all_threads(sheet, selection, err))
        return false;
    drop_small_rows(sheet);
    if (!note_function_uses(sheet))
        return error_no_memory(err);
    if (sheet->table.rows.count)
        qsort_r(sheet->table.rows.items, sheet->table.rows.count, sizeof(struct report_row),
                compare_rows, sheet);
    return true;
}

bool sheet_graph(struct sheet *sheet, const struct report_row *row, row_graph *graph)
{
    const struct graph_layout *layout = &sheet->layout.graph;
    if (!row_graph_build(graph, &sheet->graphs, row, layout->order, sheet->layout.children))
        return false;
    vec_each(node, graph) {
        uint32_t *link = &node->first_child;
        for (uint32_t shown = 0;
             *link && (!layout->most_branches || shown < layout->most_branches);)
            if (fabs(sheet_branch_share(sheet, graph, *link)) < layout->least_share) {
                *link = graph->items[*link].next_sibling;
            } else {
                link = &graph->items[*link].next_sibling;
                shown++;
            }
        *link = 0;
    }
    return true;
}

double sheet_branch_share(const struct sheet *sheet, const row_graph *graph, uint32_t node)
{
    const struct graph_node *branch = &graph->items[node], *parent = &graph->items[branch->parent];
    int64_t branches = parent->total.weight - parent->ending.weight;
    if (sheet->layout.graph.style != GRAPH_FRACTAL)
        return sheet_share(sheet, branch->total);
    return branches ? (double)branch->total.weight / (double)branches : 0;
}

bool event_has_callers(const struct profile *profile, const struct event *event)
{
    for (size_t row = 0; row < event->samples.rows; row++)
        if (profile->stacks.items[event->samples.stack[row]].caller)
            return true;
    return false;
}
