#include "core/query/views/flame/view.h"

#include "core/query/views/flame/zoom.h"
#include "core/query/views/reply/function_table.h"
#include "core/query/views/reply/reply.h"

#include <math.h>

/* The size limit of a reply, and the approximate size of each of its parts, in bytes. */
enum { REPLY_BUDGET = 360000, BOX_COST = 64, FUNCTION_COST = 39, GROUP_COST = 64 };
enum { DEFAULT_WIDTH = 1200, MAX_WIDTH = 100000 };
/* Boxes deeper than this get a lower priority, so that one tall stack cannot fill the reply. */
static const double VISIBLE_ROWS = 128;
static const double MIN_BOX_PIXELS = 0.5;

struct candidate {
    double rank;
    struct flame_box box;
};

struct chooser {
    struct flame_view *view;
    struct lazy_tree *lazy_tree;
    branch_list children;
    VEC(struct candidate) heap; /* the highest rank first */
    struct map counted_functions;
    double left, right, min_weight; /* in weight, from the zoomed branch's start */
    size_t bytes;
};

static void chooser_free(struct chooser *c)
{
    vec_free(&c->children);
    vec_free(&c->heap);
    map_free(&c->counted_functions);
}

static bool heap_push(struct chooser *c, struct candidate candidate)
{
    if (!vec_push(&c->heap, candidate))
        return false;
    struct candidate *heap = c->heap.items;
    size_t at = c->heap.count - 1;
    for (; at && heap[(at - 1) / 2].rank < candidate.rank; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
    return true;
}

static struct flame_box heap_pop(struct chooser *c)
{
    struct candidate *heap = c->heap.items, top = heap[0], last = heap[--c->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < c->heap.count; at = child) {
        child += child + 1 < c->heap.count && heap[child + 1].rank > heap[child].rank;
        if (heap[child].rank <= last.rank)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top.box;
}

static bool add_cost(struct chooser *c, const struct flame_branch *branch)
{
    const struct call_tree *tree = c->lazy_tree->tree;
    c->bytes +=
        BOX_COST + c->view->extra_box_cost + (branch->kind == BRANCH_GROUP ? GROUP_COST : 0);
    if (branch->kind != BRANCH_FUNCTION ||
        map_get(&c->counted_functions, branch->subject) != MAP_ABSENT)
        return true;
    const struct interned *strings = tree->profile->strings.entries.items;
    const struct function *function = &tree->profile->functions.items[branch->subject];
    const struct frame *frame = &tree->profile->frames.items[tree->nodes.items[branch->node].frame];
    c->bytes += FUNCTION_COST + strings[function->name].size +
                strings[function->linkage_name].size + strings[frame->file].size;
    return map_put(&c->counted_functions, branch->subject, 0);
}

/* Adds the box to the view, and sets c->children to its children. */
static bool show(struct chooser *c, struct flame_box box)
{
    if (!branch_expand(c->lazy_tree, &box.branch, &c->children))
        return false;
    box.hidden_children = (uint32_t)c->children.count;
    if (box.depth)
        c->view->boxes.items[box.parent].hidden_children--;
    return vec_push(&c->view->boxes, box);
}

static struct flame_box below_last_box(const struct flame_view *view,
                                       const struct flame_branch *child)
{
    return (struct flame_box){ *child, (uint32_t)view->boxes.count - 1,
                               vec_last(&view->boxes).depth + 1 };
}

static bool queue_children(struct chooser *c)
{
    const struct flame_box *zoomed = &c->view->boxes.items[c->view->zoomed];
    vec_each(child, &c->children) {
        double start = (double)(child->start - zoomed->branch.start);
        double weight = (double)child->total.weight;
        if (weight < c->min_weight || weight == 0 || start >= c->right || start + weight <= c->left)
            continue;
        struct flame_box box = below_last_box(c->view, child);
        double screens_down = (box.depth - zoomed->depth) / VISIBLE_ROWS;
        double visible = fmin(start + weight, c->right) - fmax(start, c->left);
        if (!heap_push(c, (struct candidate){ visible / (1 + screens_down * screens_down), box }))
            return false;
    }
    return true;
}

static bool show_ancestors(struct chooser *c)
{
    struct flame_view *view = c->view;
    struct flame_box root = { 0 };
    SCOPED(vec_release) u32_vec route = { 0 };
    view->zoom_found = true;
    if (!lazy_tree_begin(c->lazy_tree, &root.branch) ||
        (view->zoom && !route_to_branch(c->lazy_tree, view->zoom, &route, &view->zoom_found)) ||
        !show(c, root))
        return false;
    vec_each(subject, &route) {
        const struct flame_branch *child = c->children.items;
        while (child->subject != *subject)
            child++;
        if (!add_cost(c, child) || !show(c, below_last_box(view, child)))
            return false;
    }
    view->zoomed = (uint32_t)route.count;
    return true;
}

static bool show_descendants(struct chooser *c)
{
    const struct flame_view *view = c->view;
    double weight = (double)view->boxes.items[view->zoomed].branch.total.weight;
    c->left = view->zoom_found ? weight * view->window[0] : 0;
    c->right = view->zoom_found ? weight * view->window[1] : weight;
    c->min_weight = (c->right - c->left) / view->width * MIN_BOX_PIXELS;
    /* However deep the zoom is, half of the budget is kept for its descendants. */
    c->bytes = MIN(c->bytes, (size_t)REPLY_BUDGET / 2);
    c->lazy_tree->steps_taken = 0;
    if (!queue_children(c))
        return false;
    while (c->heap.count && c->bytes < REPLY_BUDGET && c->lazy_tree->steps_taken < STEP_BUDGET) {
        struct flame_box box = heap_pop(c);
        if (!add_cost(c, &box.branch) || !show(c, box) || !queue_children(c))
            return false;
    }
    return true;
}

static int compare_positions(const void *left, const void *right)
{
    const struct flame_box *a = left, *b = right;
    int order = COMPARE(a->branch.start, b->branch.start);
    return order ? order : COMPARE(a->depth, b->depth);
}

/* In preorder, a box's parent is the last box one row up. */
static bool put_in_preorder(struct flame_view *view)
{
    SCOPED(free_pointer) uint32_t *last_in_row = calloc(view->boxes.count, sizeof *last_in_row);
    if (!last_in_row)
        return false;
    vec_sort(&view->boxes, compare_positions);
    for (uint32_t index = 1; index < view->boxes.count; index++) {
        struct flame_box *box = &view->boxes.items[index];
        box->parent = last_in_row[box->depth - 1];
        last_in_row[box->depth] = index;
    }
    return true;
}

bool flame_view_parse(struct flame_view *view, struct params *params, struct error *err)
{
    *view = (struct flame_view){ params_text(params, "zoom", NULL), DEFAULT_WIDTH, { 0, 1 } };
    return params_range(params, "window", 1, "as fractions such as 0.25,0.5", view->window, err) &&
           params_integer(params, "width", 1, MAX_WIDTH, &view->width, err);
}

bool flame_view_choose(struct flame_view *view, struct lazy_tree *lazy_tree)
{
    SCOPED(chooser_free) struct chooser chooser = { view, lazy_tree };
    return show_ancestors(&chooser) && show_descendants(&chooser) && put_in_preorder(view);
}

void flame_view_free(struct flame_view *view)
{
    vec_free(&view->boxes);
}

static uint32_t add_row(struct function_table *table, const struct lazy_tree *lazy_tree,
                        const struct flame_branch *branch)
{
    if (branch->kind == BRANCH_FUNCTION)
        return function_table_add(table, lazy_tree->tree->nodes.items[branch->node].frame);
    if (branch->kind == BRANCH_GROUP)
        return function_table_add_label(table, group_label(lazy_tree, branch->subject).text, true);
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

bool flame_view_begin_json(const struct flame_view *view, const struct lazy_tree *lazy_tree,
                           struct json_writer *json)
{
    const struct call_tree *tree = lazy_tree->tree;
    SCOPED(function_table_free) struct function_table table = { tree->profile };
    SCOPED(vec_release) u32_vec row_of_box = { 0 };
    vec_each(box, &view->boxes) {
        uint32_t row = add_row(&table, lazy_tree, &box->branch);
        if (row == MAP_ABSENT || !vec_push(&row_of_box, row))
            return false;
    }
    jw_object(json, NULL);
    call_tree_write_heading(tree, json);
    jw_int(json, "zoom", view->zoomed);
    jw_bool(json, "zoom_found", view->zoom_found);
    if (lazy_tree->search)
        call_tree_write_amount(tree, json, "search", lazy_tree->matched);
    else
        jw_literal(json, "search", "null");
    write_nodes(view, &row_of_box, tree, json);
    function_table_write(&table, json);
    return true;
}

bool flame_view_write_json(const struct flame_view *view, const struct lazy_tree *lazy_tree,
                           struct sink *out)
{
    struct json_writer json = { .sink = out };
    if (!flame_view_begin_json(view, lazy_tree, &json))
        return false;
    json_reply_end(&json);
    return true;
}
