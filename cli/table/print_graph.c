#include "cli/table/cells.h"
#include "cli/table/print.h"

#include <math.h>
#include <stdio.h>

#define MARGIN "            "
#define WITH_BAR "|          "
#define WITHOUT_BAR "           "

/* Past twice this many columns of bars, a line leaves out a multiple of them. */
enum { SHIFT_COLUMNS = 10 * (sizeof WITH_BAR - 1) };

struct drawing {
    struct sink *out;
    const struct table_model *model;
    row_graph graph;
    struct buffer line;
    u32_vec list;
};

static void drawing_free(struct drawing *d)
{
    vec_free(&d->graph);
    buffer_free(&d->line);
    vec_free(&d->list);
}

static void add_node_name(struct drawing *d, uint32_t id)
{
    const struct graph_node *node = &d->graph.items[id];
    add_function_name(&d->line, d->model->profile, node->function, node->inlined);
    if (node->is_cut)
        buffer_add_text(&d->line, " [deeper frames need --max-stack]");
}

static void print_line_so_far(struct drawing *d)
{
    sink_write(d->out, d->line.data, d->line.size);
    sink_char(d->out, '\n');
}

/* A recursion with a branch at each level would otherwise print mostly blanks. */
static void print_indented(struct drawing *d, size_t bars)
{
    size_t shifts = (bars - strlen(MARGIN)) / SHIFT_COLUMNS;
    if (shifts < 2 || d->line.failed) {
        print_line_so_far(d);
        return;
    }
    size_t hidden = (shifts - 1) * SHIFT_COLUMNS, start = strlen(MARGIN) + hidden;
    char margin[32];
    snprintf(margin, sizeof margin, "  <<%-7zu ", hidden);
    sink_text(d->out, margin);
    sink_write(d->out, d->line.data + start, d->line.size - start);
    sink_char(d->out, '\n');
}

/* The line begins with the bars of the branches above. `list` holds their length at each depth. */
static bool draw_tree(struct drawing *d)
{
    struct buffer *line = &d->line;
    buffer_add_text(line, MARGIN);
    if (!vec_push(&d->list, (uint32_t)line->size))
        return false;
    for (uint32_t id = 0, depth = 0; (id = row_graph_next(&d->graph, id, true, &depth));) {
        const struct graph_node *node = &d->graph.items[id];
        size_t bars = line->size = d->list.items[depth - 1];
        const char *more_bars = "";
        if (!row_graph_continues(&d->graph, id)) {
            buffer_add_text(line, WITH_BAR);
            print_indented(d, bars);
            line->size = bars;
            buffer_add_text(line, node->next_sibling ? "|--" : " --");
            add_branch_value(line, d->model, node->total,
                             table_model_branch_share(d->model, &d->graph, id));
            buffer_add_text(line, "--");
            more_bars = node->next_sibling ? WITH_BAR : WITHOUT_BAR;
        } else if (depth == 1) {
            buffer_add_text(line, "|\n" MARGIN "---");
            more_bars = "   ";
        }
        add_node_name(d, id);
        print_indented(d, bars);
        line->size = bars;
        buffer_add_text(line, more_bars);
        if (line->failed || !vec_resize(&d->list, depth + 1))
            return false;
        d->list.items[depth] = (uint32_t)line->size;
    }
    sink_char(d->out, '\n');
    return true;
}

static int compare_endings(const void *left, const void *right, void *graph_nodes)
{
    const struct graph_node *nodes = graph_nodes;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(nodes[b].ending.weight, nodes[a].ending.weight);
    return order ? order : COMPARE(a, b);
}

static bool draw_path(struct drawing *d, uint32_t end)
{
    bool is_flat = d->model->layout.graph.style == GRAPH_FLAT;
    struct amount amount = d->graph.items[end].ending;
    SCOPED(vec_release) u32_vec path = { 0 };
    for (uint32_t id = end; id; id = d->graph.items[id].parent)
        if (!vec_push(&path, id))
            return false;
    d->line.size = 0;
    buffer_add_text(&d->line, is_flat ? WITHOUT_BAR : "");
    add_branch_value(&d->line, d->model, amount, table_model_share(d->model, amount));
    for (size_t i = path.count; i-- > 0;) {
        buffer_add_text(&d->line, is_flat ? "\n" MARGIN "    " : i + 1 == path.count ? " " : ";");
        size_t name = d->line.size;
        add_node_name(d, path.items[i]);
        for (; !is_flat && name < d->line.size; name++)
            d->line.data[name] = d->line.data[name] == ';' ? ':' : d->line.data[name];
    }
    buffer_add_text(&d->line, is_flat ? "\n" : "");
    print_line_so_far(d);
    return !d->line.failed;
}

static bool draw_paths(struct drawing *d)
{
    const struct graph_layout *layout = &d->model->layout.graph;
    for (uint32_t id = 1; id < d->graph.count; id++) {
        struct amount ending = d->graph.items[id].ending;
        if (amount_is_some(ending) &&
            fabs(table_model_share(d->model, ending)) >= layout->min_share &&
            !vec_push(&d->list, id))
            return false;
    }
    if (d->list.count)
        qsort_r(d->list.items, d->list.count, sizeof(uint32_t), compare_endings, d->graph.items);
    for (size_t i = 0; i < d->list.count && (!layout->max_branches || i < layout->max_branches);
         i++)
        if (!draw_path(d, d->list.items[i]))
            return false;
    return true;
}

bool print_graph(struct sink *out, struct table_model *model, const struct report_row *row)
{
    const struct graph_layout *layout = &model->layout.graph;
    if (layout->style == GRAPH_NONE ||
        (layout->style != GRAPH_FRACTAL &&
         fabs(table_model_share(model, table_model_amount(model, row))) < layout->min_share))
        return true;
    SCOPED(drawing_free) struct drawing d = { out, model };
    if (!table_model_graph(model, row, layout->max_depth, &d.graph))
        return false;
    if (layout->style == GRAPH_FLAT || layout->style == GRAPH_FOLDED)
        return draw_paths(&d);
    return !d.graph.items[0].first_child || draw_tree(&d);
}
