#include "core/query/views/report/row_graph.h"

/* A node of the call tree, and the graph's node for the path down to it. */
struct step {
    uint32_t node, graph_node_id;
};

struct graph_builder {
    const struct report_table *table;
    const struct report_row *row;
    enum graph_order order;
    bool with_children;
    uint32_t max_depth;
    uint32_t last_cut;             /* the tree's node at which a path was last cut */
    uint32_t last_leaf, last_call; /* of the last path up: its node, and the row's call above it */
    u32_vec cuts;                  /* the graph's nodes */
    struct stack_tree paths;
    VEC(struct amount) endings;
    VEC(struct step) last_path; /* by depth; the next path mostly starts the same way */
    u32_vec pending;
};

static void graph_builder_free(struct graph_builder *g)
{
    stack_tree_free(&g->paths);
    vec_free(&g->endings);
    vec_free(&g->last_path);
    vec_free(&g->pending);
    vec_free(&g->cuts);
}

void row_graph_index_free(struct row_graph_index *index)
{
    vec_free(&index->first_of_function);
    vec_free(&index->next_of_function);
}

static bool index_functions(struct row_graph_index *index)
{
    const struct call_tree *tree = &index->table->tree;
    if (index->next_of_function.count)
        return true;
    if (!vec_resize(&index->first_of_function, tree->profile->functions.count) ||
        !vec_resize(&index->next_of_function, tree->nodes.count))
        return false;
    for (uint32_t id = (uint32_t)tree->nodes.count; id-- > 1;) {
        uint32_t *first = &index->first_of_function.items[tree->nodes.items[id].function];
        index->next_of_function.items[id] = *first;
        *first = id;
    }
    return true;
}

static bool is_in_row(const struct graph_builder *g, uint32_t node)
{
    const struct profile *profile = g->table->tree.profile;
    const struct frame *frame = &profile->frames.items[g->table->tree.nodes.items[node].frame];
    const struct code_key *key = g->row->code;
    const bool *by = g->table->keys;
    return (!by[KEY_SYMBOL] || frame->function == key->function) &&
           (!by[KEY_DSO] || profile->functions.items[frame->function].module == key->module) &&
           (!by[KEY_SRCLINE] ||
            (frame->file == key->file && (!frame->file || frame->line == key->line)));
}

static uint32_t extend(struct graph_builder *g, uint32_t graph_node_id, uint32_t node)
{
    const struct call_node *call = &g->table->tree.nodes.items[node];
    return stack_tree_child(&g->paths, graph_node_id, call->frame, call->inlined);
}

static uint32_t mark_cut(struct graph_builder *g, uint32_t graph_node_id)
{
    bool is_marked = g->cuts.count && vec_last(&g->cuts) == graph_node_id;
    return is_marked || vec_push(&g->cuts, graph_node_id) ? graph_node_id : NO_NODE;
}

static uint32_t add_path_up(struct graph_builder *g, uint32_t leaf)
{
    const struct call_node *nodes = g->table->tree.nodes.items;
    uint32_t graph_node_id = 0, node = leaf;
    while (!is_in_row(g, node))
        node = node == g->last_leaf ? g->last_call : nodes[node].parent;
    g->last_leaf = leaf;
    g->last_call = node;
    for (uint32_t depth = 0; node && graph_node_id != NO_NODE; node = nodes[node].parent) {
        if (depth++ == g->max_depth)
            return mark_cut(g, graph_node_id);
        graph_node_id = extend(g, graph_node_id, node);
    }
    return graph_node_id;
}

/* Returns the caller of `node` at this depth. Nodes come in preorder, so it is often the last. */
static uint32_t caller_at(struct graph_builder *g, uint32_t node, uint32_t depth)
{
    const struct call_node *nodes = g->table->tree.nodes.items, *last = &nodes[g->last_cut];
    if (last->depth == depth && g->last_cut <= node && node < last->end)
        return g->last_cut;
    while (nodes[node].depth > depth)
        node = nodes[node].parent;
    g->last_cut = node;
    return node;
}

/* Adds the path from just below `above` down to `node`. Only paths that begin at the row can reuse
 * the last path: one from the root passes the same tree nodes but has other graph nodes. */
static uint32_t add_path_down(struct graph_builder *g, uint32_t above, uint32_t node,
                              bool reuses_last_path)
{
    const struct call_node *nodes = g->table->tree.nodes.items;
    bool is_cut = nodes[node].depth - nodes[above].depth > g->max_depth;
    if (is_cut)
        node = caller_at(g, node, nodes[above].depth + g->max_depth);
    if (g->last_path.count <= nodes[node].depth &&
        !vec_resize(&g->last_path, nodes[node].depth + 1))
        return NO_NODE;
    struct step *last_path = g->last_path.items;
    for (; node != above && !(reuses_last_path && last_path[nodes[node].depth].node == node);
         node = nodes[node].parent)
        if (!vec_push(&g->pending, node))
            return NO_NODE;
    uint32_t graph_node_id = node == above ? 0 : last_path[nodes[node].depth].graph_node_id;
    while (g->pending.count && graph_node_id != NO_NODE) {
        node = g->pending.items[--g->pending.count];
        graph_node_id = extend(g, graph_node_id, node);
        if (reuses_last_path)
            last_path[nodes[node].depth] = (struct step){ node, graph_node_id };
    }
    return is_cut ? mark_cut(g, graph_node_id) : graph_node_id;
}

/* `top` is an outermost call of the row. */
static bool add_samples_under(struct graph_builder *g, uint32_t top)
{
    const struct call_tree *tree = &g->table->tree;
    const struct call_group *group = report_row_group(g->row);
    const struct node_sum *sums = tree->node_sums.items;
    uint32_t first = group->first_sum;
    for (uint32_t end = group->end_sum; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (sums[middle].node < top)
            first = middle + 1;
        else
            end = middle;
    }
    for (uint32_t i = first; i < group->end_sum && sums[i].node < tree->nodes.items[top].end; i++) {
        uint32_t node = sums[i].node;
        bool is_self = is_in_row(g, node);
        if (!is_self && !g->with_children)
            continue;
        uint32_t graph_node_id;
        if (g->order == ORDER_CALLEE)
            graph_node_id = add_path_up(g, node);
        else if (is_self)
            graph_node_id = add_path_down(g, 0, node, false);
        else
            graph_node_id = add_path_down(g, tree->nodes.items[top].parent, node, true);
        if (graph_node_id == NO_NODE || !vec_resize(&g->endings, g->paths.nodes.count))
            return false;
        amount_add(&g->endings.items[graph_node_id], sums[i].amount);
    }
    return true;
}

static bool add_samples(struct graph_builder *g, struct row_graph_index *index)
{
    const call_nodes *nodes = &g->table->tree.nodes;
    bool by_function = g->table->keys[KEY_SYMBOL];
    if (by_function && !index_functions(index))
        return false;
    uint32_t covered_until = 0;
    for (uint32_t id = by_function ? index->first_of_function.items[g->row->code->function] : 1;
         id && id < nodes->count; id = by_function ? index->next_of_function.items[id] : id + 1) {
        if (id < covered_until || !is_in_row(g, id))
            continue;
        covered_until = nodes->items[id].end;
        if (!add_samples_under(g, id))
            return false;
    }
    return true;
}

static int compare_lightest_first(const void *left, const void *right, void *graph_nodes)
{
    const struct graph_node *nodes = graph_nodes;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(nodes[a].total.weight, nodes[b].total.weight);
    return order ? order : COMPARE(b, a);
}

static bool link_nodes(row_graph *graph, struct graph_builder *g)
{
    size_t count = g->paths.nodes.count;
    graph->count = 0;
    if (!vec_resize(graph, count) || !vec_resize(&g->endings, count) ||
        !vec_resize(&g->pending, count))
        return false;
    struct graph_node *nodes = graph->items;
    for (uint32_t id = (uint32_t)count; id-- > 1;) {
        const struct call_node *call = &g->paths.nodes.items[id];
        nodes[id].function = call->function;
        nodes[id].inlined = call->inlined;
        nodes[id].parent = call->parent;
        nodes[id].ending = g->endings.items[id];
        amount_add(&nodes[id].total, nodes[id].ending);
        amount_add(&nodes[call->parent].total, nodes[id].total);
        g->pending.items[id] = id;
    }
    vec_each(id, &g->cuts)
        nodes[*id].is_cut = true;
    qsort_r(g->pending.items + 1, count - 1, sizeof(uint32_t), compare_lightest_first, nodes);
    for (size_t i = 1; i < count; i++) {
        struct graph_node *node = &nodes[g->pending.items[i]];
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = g->pending.items[i];
    }
    return true;
}

bool row_graph_build(row_graph *graph, struct row_graph_index *index, const struct report_row *row,
                     enum graph_order order, bool with_children)
{
    SCOPED(graph_builder_free)
    struct graph_builder g = {
        .table = index->table,
        .row = row,
        .order = order,
        .with_children = with_children,
        .max_depth = index->max_depth ? index->max_depth : UINT32_MAX,
        .paths = { index->table->tree.profile, CALLS_BY_FUNCTION },
    };
    return stack_tree_add_root(&g.paths) && add_samples(&g, index) && link_nodes(graph, &g);
}

uint32_t row_graph_next(const row_graph *graph, uint32_t node, bool descends, uint32_t *depth)
{
    const struct graph_node *nodes = graph->items;
    if (descends && nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; node = nodes[node].parent)
        --*depth;
    return nodes[node].next_sibling;
}

bool row_graph_continues(const row_graph *graph, uint32_t node)
{
    const struct graph_node *own = &graph->items[node], *parent = &graph->items[own->parent];
    return own->total.weight == parent->total.weight && own->total.samples == parent->total.samples;
}
