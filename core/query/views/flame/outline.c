#include "core/query/views/flame/outline.h"

#include "core/query/views/flame/flame.h"
#include "core/query/views/flame/view.h"
#include "core/query/views/flame/zoom.h"
#include "core/query/views/reply/paging.h"

#include <errno.h>

enum { DEFAULT_LIMIT = 200, MAX_LIMIT = 10000 };
/* An open row includes its first children, until the reply has ROW_BUDGET rows. */
enum { FIRST_CHILDREN = 50, ROW_BUDGET = 2500 };
enum { OFF_ROUTE = -1 };

struct pending {
    struct flame_box box;
    int32_t route_step; /* how much of the revealed route leads here, or OFF_ROUTE */
    uint32_t follow;    /* the levels of its hot path that are still to open */
    bool unfiltered;    /* the search does not filter its children */
};

struct outline {
    struct flame_graph graph;
    struct flame_view view;
    struct paging paging;
    bool opens_matches; /* open as many matches as fit, besides the hottest */
    struct map open;    /* by hash */
    u32_vec revealed;
    branch_list children;
    VEC(struct pending) pending; /* the next row is last */
};

static void outline_free(struct outline *o)
{
    flame_graph_free(&o->graph);
    flame_view_free(&o->view);
    map_free(&o->open);
    vec_free(&o->revealed);
    vec_free(&o->children);
    vec_free(&o->pending);
}

static bool parse_open(struct outline *o, struct params *params, struct error *err)
{
    for (const char *list; (list = params_next(params, "open"));) {
        SCOPED(free_pointer) char *copy = strdup(list);
        if (!copy)
            return error_no_memory(err);
        for (char *rest = copy; rest;) {
            struct call_path path;
            const char *name = strsep(&rest, ",");
            if (!call_path_parse(name, &path))
                return error_set(err, EINVAL, "open takes hashes with commas between, not '%.100s'",
                                 name);
            if (!map_put(&o->open, path.hash, 0))
                return error_no_memory(err);
        }
    }
    return true;
}

static bool was_asked_open(const struct outline *o, const struct flame_branch *branch)
{
    return map_get(&o->open, call_path_kept_bits(branch_path(branch).hash)) != MAP_ABSENT;
}

/* Top-down, a search keeps the paths to its matches and everything below them. Bottom-up, it
 * filters the functions in the first row. */
static bool passes_search(const struct outline *o, const struct flame_branch *branch)
{
    bool by_name = o->graph.lazy_tree.inverted && branch->kind == BRANCH_FUNCTION;
    return branch->matches || (!by_name && branch->matched != 0);
}

/* Ties stay in the order of their names. */
static int heaviest_first(const void *left, const void *right)
{
    const struct flame_branch *a = left, *b = right;
    int order = COMPARE(b->total.weight, a->total.weight);
    order = order ? order : COMPARE(a->start, b->start);
    return order ? order : COMPARE(a->subject, b->subject);
}

static int most_matched_first(const void *left, const void *right)
{
    const struct flame_branch *a = left, *b = right;
    return a->matched != b->matched ? COMPARE(b->matched, a->matched) : heaviest_first(a, b);
}

/* Sets o->children to the row's children, sorted by rank. */
static bool list_children(struct outline *o, struct pending *row)
{
    if (!branch_expand(&o->graph.lazy_tree, &row->box.branch, &o->children))
        return false;
    size_t kept = 0;
    vec_each(child, &o->children)
        if (row->unfiltered || passes_search(o, child))
            o->children.items[kept++] = *child;
    o->children.count = kept;
    bool by_matches = !row->unfiltered && !o->graph.lazy_tree.inverted;
    vec_sort(&o->children, by_matches ? most_matched_first : heaviest_first);
    return true;
}

/* The hot path continues to the first child. It ends at a match, or where a function's self is
 * greater than any callee's total. */
static bool stays_hot(const struct outline *o, const struct pending *row)
{
    const struct lazy_tree *lazy = &o->graph.lazy_tree;
    if (!row->follow || !o->children.count || lazy->steps_taken > STEP_BUDGET ||
        (row->box.branch.matches && row->box.depth))
        return false;
    return !row->unfiltered || lazy->inverted ||
           o->children.items[0].total.weight >= row->box.branch.self;
}

static bool add_row(struct outline *o, struct pending row)
{
    if (!list_children(o, &row))
        return false;
    size_t count = o->children.count;
    bool hot = stays_hot(o, &row);
    bool on_route = row.route_step != OFF_ROUTE && (size_t)row.route_step < o->revealed.count;
    row.box.child_count = (uint32_t)count;
    bool is_within_budget = o->view.boxes.count + o->pending.count < ROW_BUDGET;
    row.box.open = !row.box.depth || on_route || hot || was_asked_open(o, &row.box.branch) ||
                   (o->opens_matches && !row.unfiltered && is_within_budget);
    struct paging shown = { .limit = is_within_budget ? FIRST_CHILDREN : 0 };
    if (!row.box.depth)
        shown = o->paging;
    for (size_t rank = row.box.open ? count : 0; rank-- > 0;) {
        const struct flame_branch *branch = &o->children.items[rank];
        bool leads_on = on_route && branch->subject == o->revealed.items[row.route_step];
        bool is_hot = hot && rank == 0;
        if (!paging_contains(shown, rank) && !leads_on && !is_hot && !was_asked_open(o, branch))
            continue;
        struct pending child = {
            .box = { *branch, (uint32_t)o->view.boxes.count, row.box.depth + 1,
                     .rank = (uint32_t)rank },
            .route_step = leads_on ? row.route_step + 1 : OFF_ROUTE,
            .follow = is_hot ? row.follow - 1 : 0,
            .unfiltered = row.unfiltered || branch->matches,
        };
        if (!vec_push(&o->pending, child))
            return false;
    }
    return vec_push(&o->view.boxes, row.box);
}

/* Moves `top` from the root to the named branch, if there is one. */
static bool descend(struct outline *o, const char *name, struct pending *top)
{
    struct lazy_tree *lazy = &o->graph.lazy_tree;
    SCOPED(vec_release) u32_vec route = { 0 };
    if (!route_to_branch(lazy, name, &route, &o->view.zoom_found))
        return false;
    vec_each(subject, &route) {
        if (!branch_expand(lazy, &top->box.branch, &o->children))
            return false;
        const struct flame_branch *child = o->children.items;
        while (child->subject != *subject)
            child++;
        top->box.branch = *child;
        top->unfiltered |= child->matches;
    }
    lazy->steps_taken = 0;
    return true;
}

static bool choose_rows(struct outline *o, const char *from, const char *reveal, uint32_t follow)
{
    struct lazy_tree *lazy = &o->graph.lazy_tree;
    struct pending top = { .follow = follow, .unfiltered = !lazy->search };
    o->view.zoom_found = true;
    o->opens_matches = follow && !from;
    if (!lazy_tree_begin(lazy, &top.box.branch) || (from && !descend(o, from, &top)) ||
        (reveal && !route_to_branch(lazy, reveal, &o->revealed, &o->view.zoom_found)) ||
        !vec_push(&o->pending, top))
        return false;
    while (o->pending.count)
        if (!add_row(o, o->pending.items[--o->pending.count]))
            return false;
    return true;
}

bool outline_reply(const struct profile *profile, struct params *params, struct sink *out,
                   struct error *err)
{
    SCOPED(outline_free) struct outline o = { .view.is_outline = true };
    const char *from = params_text(params, "from", NULL);
    const char *reveal = params_text(params, "reveal", NULL);
    uint32_t follow = 0;
    if (from && reveal)
        return error_set(err, EINVAL, "reveal starts at the root, so leave out from");
    if (!paging_parse(&o.paging, params, DEFAULT_LIMIT, MAX_LIMIT, err) ||
        !params_integer(params, "follow", 0, UINT32_MAX, &follow, err) ||
        !parse_open(&o, params, err) || !flame_graph_build(&o.graph, profile, params, err))
        return false;
    if (!choose_rows(&o, from, reveal, follow))
        return error_no_memory(err);
    if (!search_check(o.graph.lazy_tree.search, err))
        return false;
    return flame_view_write_json(&o.view, &o.graph.lazy_tree, out) || error_no_memory(err);
}
