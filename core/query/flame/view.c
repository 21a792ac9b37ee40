#include "core/query/flame/view.h"

#include "core/query/flame/zoom.h"

#include <math.h>

/* What a reply may hold, and roughly what each part of it takes, in bytes. */
enum { REPLY_BUDGET = 360000, BOX_COST = 64, FUNCTION_COST = 39, GROUP_COST = 64 };
enum { USUAL_WIDTH = 1200, GREATEST_WIDTH = 100000 };
/* Below this many rows, depth counts against a box, so that one tower cannot fill the reply. */
static const double ROWS_IN_SIGHT = 128;
static const double NARROWEST_PIXELS = 0.5;

struct candidate {
    double rank;
    struct flame_box box;
};

struct chooser {
    struct flame_view *view;
    struct unfolding *unfolding;
    branch_list children;
    VEC(struct candidate) heap; /* the highest rank first */
    struct map paid_functions;
    double left, right, narrowest; /* in weight, from the zoomed branch's start */
    size_t spent;
};

static void chooser_free(struct chooser *c)
{
    vec_free(&c->children);
    vec_free(&c->heap);
    map_free(&c->paid_functions);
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

static bool pay_for(struct chooser *c, const struct branch *branch)
{
    const struct call_tree *tree = c->unfolding->tree;
    c->spent +=
        BOX_COST + c->view->extra_box_cost + (branch->kind == BRANCH_GROUP ? GROUP_COST : 0);
    if (branch->kind != BRANCH_FUNCTION ||
        map_get(&c->paid_functions, branch->subject) != MAP_ABSENT)
        return true;
    const struct interned *strings = tree->profile->strings.entries.items;
    const struct function *function = &tree->profile->functions.items[branch->subject];
    const struct frame *frame = &tree->profile->frames.items[tree->nodes.items[branch->node].frame];
    c->spent += FUNCTION_COST + strings[function->name].size +
                strings[function->linkage_name].size + strings[frame->file].size;
    return map_put(&c->paid_functions, branch->subject, 0);
}

/* Leaves the box's children in c->children. */
static bool show(struct chooser *c, struct flame_box box)
{
    if (!branch_expand(c->unfolding, &box.branch, &c->children))
        return false;
    box.hidden_children = (uint32_t)c->children.count;
    if (box.depth)
        c->view->boxes.items[box.parent].hidden_children--;
    return vec_push(&c->view->boxes, box);
}

static struct flame_box below_last_box(const struct flame_view *view, const struct branch *child)
{
    return (struct flame_box){ *child, (uint32_t)view->boxes.count - 1,
                               vec_last(&view->boxes).depth + 1 };
}

static bool offer_children(struct chooser *c)
{
    const struct flame_box *zoomed = &c->view->boxes.items[c->view->zoomed];
    vec_each(child, &c->children) {
        double start = (double)(child->start - zoomed->branch.start);
        double weight = (double)child->total.weight;
        if (weight < c->narrowest || weight == 0 || start >= c->right || start + weight <= c->left)
            continue;
        struct flame_box box = below_last_box(c->view, child);
        double screens_down = (box.depth - zoomed->depth) / ROWS_IN_SIGHT;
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
    if (!unfolding_begin(c->unfolding, &root.branch) ||
        (view->zoom && !route_to_branch(c->unfolding, view->zoom, &route, &view->zoom_found)) ||
        !show(c, root))
        return false;
    vec_each(subject, &route) {
        const struct branch *child = c->children.items;
        while (child->subject != *subject)
            child++;
        if (!pay_for(c, child) || !show(c, below_last_box(view, child)))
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
    c->narrowest = (c->right - c->left) / view->width * NARROWEST_PIXELS;
    /* However deep the zoom, there must be room to go on from it. */
    c->spent = MIN(c->spent, (size_t)REPLY_BUDGET / 2);
    c->unfolding->steps_taken = 0;
    if (!offer_children(c))
        return false;
    while (c->heap.count && c->spent < REPLY_BUDGET && c->unfolding->steps_taken < STEP_BUDGET) {
        struct flame_box box = heap_pop(c);
        if (!pay_for(c, &box.branch) || !show(c, box) || !offer_children(c))
            return false;
    }
    return true;
}

static int compare_places(const void *left, const void *right)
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
    vec_sort(&view->boxes, compare_places);
    for (uint32_t index = 1; index < view->boxes.count; index++) {
        struct flame_box *box = &view->boxes.items[index];
        box->parent = last_in_row[box->depth - 1];
        last_in_row[box->depth] = index;
    }
    return true;
}

bool flame_view_parse(struct flame_view *view, struct params *params, struct error *err)
{
    *view = (struct flame_view){ params_text(params, "zoom", NULL), USUAL_WIDTH, { 0, 1 } };
    return params_range(params, "window", 1, "as fractions such as 0.25,0.5", view->window, err) &&
           params_integer(params, "width", 1, GREATEST_WIDTH, &view->width, err);
}

bool flame_view_choose(struct flame_view *view, struct unfolding *unfolding)
{
    SCOPED(chooser_free) struct chooser chooser = { view, unfolding };
    return show_ancestors(&chooser) && show_descendants(&chooser) && put_in_preorder(view);
}

void flame_view_free(struct flame_view *view)
{
    vec_free(&view->boxes);
}
