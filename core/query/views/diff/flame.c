#include "core/query/views/diff/flame.h"

#include "core/query/views/diff/changes.h"
#include "core/query/views/diff/merged_tree.h"
#include "core/query/views/diff/warnings.h"
#include "core/query/views/flame/view.h"
#include "core/query/views/reply/function_table.h"

#include <math.h>

/* Roughly the bytes that a box's changes add to the reply. */
enum { CHANGE_COST = 70 };

struct box_change {
    double weight[EXTENTS][SIDES];
    struct change change[EXTENTS];
    const struct function_change *function; /* NULL for the root */
};

struct diff_flame {
    struct comparison comparison;
    struct changes changes;
    struct merged_tree merged;
    struct lazy_tree lazy_tree;
    struct flame_view view;
    VEC(struct box_change) boxes; /* as in the view */
};

static void diff_flame_free(struct diff_flame *f)
{
    vec_free(&f->boxes);
    flame_view_free(&f->view);
    search_release(&f->lazy_tree.search);
    lazy_tree_free(&f->lazy_tree);
    merged_tree_free(&f->merged);
    changes_free(&f->changes);
    comparison_free(&f->comparison);
}

/* A path that has no width on the side shown cannot be zoomed to. */
static bool choose_boxes(struct diff_flame *f)
{
    struct lazy_tree *lazy = &f->lazy_tree;
    struct flame_view *view = &f->view;
    lazy->tree = &f->merged.tree;
    view->extra_box_cost = CHANGE_COST;
    if (!flame_view_choose(view, lazy))
        return false;
    if (view->boxes.items[view->zoomed].branch.total.weight)
        return true;
    lazy_tree_free(lazy);
    *lazy = (struct lazy_tree){
        .tree = lazy->tree, .split = lazy->split, .inverted = lazy->inverted, .search = lazy->search
    };
    view->boxes.count = 0;
    view->zoom = "";
    return flame_view_choose(view, lazy);
}

static size_t sum_index(size_t box, enum extent extent)
{
    return box * EXTENTS + extent;
}

/* Maps each node where stacks end to an index in the sums: the deepest box that contains those
 * stacks, as its self if they end there. The sums then need memory only for the boxes shown. */
static void index_leaves(const struct diff_flame *f, uint32_t *index_of_leaf)
{
    for (size_t box = 0; box < f->view.boxes.count; box++) {
        const struct flame_branch *branch = &f->view.boxes.items[box].branch;
        for (uint32_t i = branch->first_walker; i < branch->end_walker; i++) {
            uint32_t leaf = f->lazy_tree.walkers.items[i].leaf;
            bool is_self = !f->lazy_tree.inverted && leaf == branch->node;
            index_of_leaf[leaf] = (uint32_t)sum_index(box, is_self ? EXTENT_SELF : EXTENT_TOTAL);
        }
    }
}

static bool sum_boxes(const struct diff_flame *f, int side, const uint32_t *index_of_leaf,
                      struct sample_sums *sums)
{
    const struct side *own = &f->comparison.sides[side];
    SCOPED(free_pointer)
    uint32_t *index_of_node = calloc(own->tree.nodes.count, sizeof *index_of_node);
    if (!index_of_node)
        return false;
    for (size_t node = 0; node < own->tree.nodes.count; node++)
        index_of_node[node] = index_of_leaf[f->merged.node_of[side][node]];
    side_sum_rows(own, index_of_node, sums);
    for (size_t index = f->view.boxes.count; index-- > 1;) {
        const struct flame_box *box = &f->view.boxes.items[index];
        struct sample_sums *self = &sums[sum_index(index, EXTENT_SELF)];
        struct sample_sums *total = &sums[sum_index(index, EXTENT_TOTAL)];
        sample_sums_add(total, self);
        sample_sums_add(&sums[sum_index(box->parent, EXTENT_TOTAL)], total);
        if (f->lazy_tree.inverted && box->depth == 1)
            *self = *total;
    }
    return true;
}

/* A function's warning in the table also applies to its paths, and to any path that only one side
 * has because it passes through that function. */
static bool has_warning(const struct diff_flame *f, size_t index, enum extent extent, bool is_leaf)
{
    const struct box_change *box = &f->boxes.items[index];
    const struct box_change *parent = &f->boxes.items[f->view.boxes.items[index].parent];
    const double *above = parent->weight[EXTENT_TOTAL];
    if (!box->function)
        return false;
    if (is_leaf)
        return box->function->self.verdict == VERDICT_UNCLEAR;
    const struct change *in_table =
        extent == EXTENT_SELF ? &box->function->self : &box->function->total;
    return in_table->verdict == VERDICT_UNCLEAR ||
           may_be_truncation(&f->comparison, &box->change[extent]) ||
           (parent->change[EXTENT_TOTAL].verdict == VERDICT_UNCLEAR &&
            (above[BASE] <= 0 || above[NEW] <= 0));
}

static void compare_box(struct diff_flame *f, size_t index, struct sample_sums *const *sums)
{
    struct box_change *box = &f->boxes.items[index];
    /* When inverted, the first row is each function's self, so it gets the table's verdict for
     * self. */
    bool is_leaf = f->lazy_tree.inverted && f->view.boxes.items[index].depth == 1;
    for (int extent = 0; extent < EXTENTS; extent++) {
        const struct sample_sums *base = &sums[BASE][sum_index(index, extent)];
        const struct sample_sums *new = &sums[NEW][sum_index(index, extent)];
        struct change *change = &box->change[extent];
        box->weight[extent][BASE] = base->weight;
        box->weight[extent][NEW] = new->weight;
        *change = noise_compare(&f->comparison.noise, base, new, is_leaf ? EXTENT_SELF : extent);
        if (change->verdict != VERDICT_SAME && has_warning(f, index, extent, is_leaf))
            change->verdict = VERDICT_UNCLEAR;
    }
}

static bool find_functions(struct diff_flame *f)
{
    const struct matching *matching = &f->comparison.matching;
    SCOPED(free_pointer)
    uint32_t *row_of_match = calloc(matching->matches.count, sizeof *row_of_match);
    if (!row_of_match)
        return false;
    for (uint32_t row = 0; row < f->changes.rows.count; row++)
        row_of_match[f->changes.rows.items[row].match - matching->matches.items] = row;
    for (size_t box = 1; box < f->boxes.count; box++) {
        uint32_t match = f->merged.match_of_function.items[f->view.boxes.items[box].branch.subject];
        f->boxes.items[box].function = &f->changes.rows.items[row_of_match[match]];
    }
    return true;
}

static bool compare_boxes(struct diff_flame *f)
{
    size_t count = f->view.boxes.count;
    SCOPED(free_pointer)
    uint32_t *index_of_leaf = calloc(f->merged.tree.nodes.count, sizeof *index_of_leaf);
    SCOPED(free_pointer) struct sample_sums *both = calloc(count * EXTENTS * SIDES, sizeof *both);
    if (!index_of_leaf || !both || !vec_resize(&f->boxes, count) || !find_functions(f))
        return false;
    struct sample_sums *sums[SIDES] = { both, both + count * EXTENTS };
    index_leaves(f, index_of_leaf);
    for (int side = 0; side < SIDES; side++)
        if (!sum_boxes(f, side, index_of_leaf, sums[side]))
            return false;
    for (size_t box = 0; box < count; box++)
        compare_box(f, box, sums);
    return true;
}

static double matched_weight(const struct diff_flame *f, int index)
{
    const struct side *side = &f->comparison.sides[index];
    int64_t weight = 0;
    vec_each(row, &side->tree.rows)
        if (f->lazy_tree
                .last_match[f->merged.node_of[index][call_tree_node_of_row(&side->tree, *row)]])
            weight += side->tree.event->samples.weight[*row];
    return (double)weight * side->scale;
}

/* Three digits, which keeps the reply small. */
static void write_noise(struct json_writer *json, const char *key, double noise)
{
    double power = noise > 0 ? pow(10, 2 - floor(log10(noise))) : 1;
    jw_double(json, key, power >= 1 ? round(noise * power) / power : round(noise));
}

static bool is_base_only(const struct box_change *box)
{
    return box->function && match_side(box->function->match) == BASE;
}

static void write_changes(const struct diff_flame *f, struct json_writer *json)
{
#define COLUMN(key, ...) JSON_COLUMN(json, key, box, &f->boxes, __VA_ARGS__)
    jw_object(json, "changes");
    for (int extent = 0; extent < EXTENTS; extent++) {
        jw_object(json, extent == EXTENT_SELF ? "self" : "total");
        COLUMN("base", jw_double, box->weight[extent][BASE]);
        COLUMN("new", jw_double, box->weight[extent][NEW]);
        COLUMN("noise", write_noise, box->change[extent].noise);
        COLUMN("verdict", jw_string, verdict_name(box->change[extent].verdict));
        jw_end_object(json);
    }
    COLUMN("base_only", jw_int, is_base_only(box));
    jw_end_object(json);
}

static bool write_reply(const struct diff_flame *f, struct sink *out)
{
    struct json_writer json = { .sink = out };
    if (!flame_view_begin_json(&f->view, &f->lazy_tree, &json))
        return false;
    comparison_write_heading(&f->comparison, &json);
    if (f->lazy_tree.search) {
        jw_object(&json, "matched");
        jw_double(&json, "base", matched_weight(f, BASE));
        jw_double(&json, "new", matched_weight(f, NEW));
        jw_end_object(&json);
    } else {
        jw_literal(&json, "matched", "null");
    }
    write_changes(f, &json);
    json_reply_end(&json);
    return true;
}

bool diff_flame_reply(const struct profile *base, const struct profile *new, struct params *params,
                      struct sink *out, struct error *err)
{
    static const char *const width_names[] = { "both", "base", "new", NULL };
    SCOPED(diff_flame_free) struct diff_flame f = { 0 };
    unsigned widths = WIDTHS_BOTH;
    if (!flame_view_parse(&f.view, params, err) ||
        !params_choice(params, "widths", width_names, &widths, err) ||
        !params_flag(params, "inverted", &f.lazy_tree.inverted, err) ||
        !search_parse(&f.lazy_tree.search, params, err) ||
        !comparison_parse(&f.comparison, params, err) || !params_refuse_rest(params, err) ||
        !comparison_open(&f.comparison, base, new, err) ||
        !changes_build(&f.changes, &f.comparison, err))
        return false;
    if (!merged_tree_build(&f.merged, &f.comparison, widths) || !choose_boxes(&f) ||
        !compare_boxes(&f))
        return error_no_memory(err);
    if (!search_check(f.lazy_tree.search, err))
        return false;
    return write_reply(&f, out) || error_no_memory(err);
}

bool diff_flame_reply_within(const struct profile *profile, struct params *params, struct sink *out,
                             struct error *err)
{
    return comparison_require_base(params, err) &&
           diff_flame_reply(profile, profile, params, out, err);
}
