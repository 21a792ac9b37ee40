#include "core/query/views/diff/changes.h"

#include "core/profile/labels.h"
#include "core/query/views/diff/growth.h"
#include "core/query/views/diff/obstacles.h"
#include "core/query/views/diff/warnings.h"

#include <errno.h>
#include <math.h>

enum { MAX_LABEL_VALUES = 100000 }; /* A row takes about 1 KB. */

static const double MOST = 0.7, NOTABLE = 0.1, SAME_SIZE = 1.02;

/* A sample counts once in a total, however often recursion puts the function on its stack. */
static bool sum_totals(struct changes *changes, int side)
{
    const struct comparison *c = changes->comparison;
    const call_nodes *nodes = &c->sides[side].tree.nodes;
    SCOPED(free_pointer)
    struct sample_sums *subtree_sums = calloc(nodes->count, sizeof *subtree_sums);
    SCOPED(free_pointer)
    uint32_t *covered_until = calloc(changes->rows.count, sizeof *covered_until);
    if (!subtree_sums || !covered_until)
        return false;
    side_sum_rows(&c->sides[side], NULL, subtree_sums);
    for (size_t id = nodes->count; id-- > 1;)
        sample_sums_add(&subtree_sums[nodes->items[id].parent], &subtree_sums[id]);
    for (uint32_t id = 1; id < nodes->count; id++) {
        uint32_t match = comparison_match_of_node(c, side, id);
        if (id < covered_until[match])
            continue;
        covered_until[match] = nodes->items[id].end;
        changes->rows.items[match].depth =
            MAX(changes->rows.items[match].depth, nodes->items[id].depth);
        sample_sums_add(&changes->rows.items[match].total_sums[side], &subtree_sums[id]);
    }
    return true;
}

static size_t test_rows(function_changes *rows, const struct noise_model *model, enum extent extent)
{
    size_t discoveries = 0;
    vec_each(row, rows) {
        struct change *change = extent == EXTENT_SELF ? &row->self : &row->total;
        if (extent == EXTENT_SELF)
            *change = noise_compare(model, row->self_sums[BASE], row->self_sums[NEW], extent);
        else
            *change = noise_compare(model, &row->total_sums[BASE], &row->total_sums[NEW], extent);
        row->growth[extent] = growth_of(model, change);
        discoveries += is_change(change->verdict);
    }
    return discoveries;
}

/* Benjamini and Hochberg's procedure, with each row weighted by its share. It finds the largest k
 * for which k rows are discoveries when each is allowed k times its part of the rate. */
static void find_discoveries(function_changes *rows, struct noise_model *model, enum extent extent)
{
    double shares = 0;
    vec_each(row, rows)
        for (int side = 0; side < SIDES; side++)
            shares +=
                (extent == EXTENT_SELF ? row->self_sums[side] : &row->total_sums[side])->weight /
                model->whole[side].weight / SIDES;
    for (size_t allowed = rows->count;;) {
        model->chance_per_share[extent] = FALSE_ALARM_CHANCE * (double)allowed / shares;
        size_t found = MAX(test_rows(rows, model, extent), (size_t)1);
        if (found >= allowed)
            return;
        allowed = found;
    }
}

static bool changed_only_in_total(const struct function_change *row)
{
    return is_change(row->total.verdict) && !is_change(row->self.verdict);
}

/* Whether the caller's change began in this callee. It did not if the callee is larger, since
 * others then share it and this caller may use it differently. Nor did it if the callee only passes
 * the change on and is all that the caller does, since the caller may then call it more or less
 * often. */
static bool inherits_change(const struct noise_model *model, const struct function_change *caller,
                            const struct function_change *callee)
{
    const double *outer = caller->total.value, *inner = callee->total.value;
    double size = (inner[BASE] + inner[NEW]) / (outer[BASE] + outer[NEW]);
    double part = callee->total.delta / caller->total.delta;
    int lower = caller->total.delta > 0 ? BASE : NEW;
    double whole = whole_value(model, lower);
    bool does_more = part > (1 + NOTABLE) * size || outer[lower] - inner[lower] > NOTABLE * whole;
    bool is_in_self = callee->self.delta / callee->total.delta >= MOST;
    return part >= MOST && size <= SAME_SIZE && (is_in_self || callee->is_inherited || does_more);
}

static void mark_inherited(const struct comparison *c, function_changes *rows, int side)
{
    const call_nodes *nodes = &c->sides[side].tree.nodes;
    for (uint32_t id = (uint32_t)nodes->count; id-- > 1;) {
        if (!nodes->items[id].parent)
            continue;
        const struct function_change *callee = &rows->items[comparison_match_of_node(c, side, id)];
        struct function_change *caller =
            &rows->items[comparison_match_of_node(c, side, nodes->items[id].parent)];
        if (caller != callee && changed_only_in_total(caller) && function_has_changed(callee) &&
            callee->total.delta != 0)
            caller->is_inherited |= inherits_change(&c->noise, caller, callee);
    }
}

static void weigh_row(struct function_change *row, const struct noise_model *model)
{
    const struct change *change = changed_only_in_total(row) ? &row->total : &row->self;
    double own = fabs(own_delta(model, change));
    /* When one function grows, every other's share shrinks. */
    row->is_displaced = model->measure == BY_SHARE && function_has_changed(row) &&
                        own <= MIN(change->noise, fabs(change->delta) / 2);
    /* A change in a total counts for as much as it is of that total, and so most where it began. */
    row->importance =
        changed_only_in_total(row) ? own * own / (change->value[BASE] + change->value[NEW]) : own;
}

static int rank_class(const struct function_change *row)
{
    if (function_has_changed(row))
        return row->is_displaced ? 2 : row->is_inherited;
    return row->self.verdict == VERDICT_UNKNOWN ? 3 : function_differs(row) ? 4 : 5;
}

static int compare_importance(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    int order = COMPARE(rank_class(a), rank_class(b));
    if (!order && !a->is_displaced)
        order = COMPARE(b->importance, a->importance);
    order = order ? order : COMPARE(fabs(b->self.delta), fabs(a->self.delta));
    order = order ? order : COMPARE(fabs(b->total.delta), fabs(a->total.delta));
    order = order ? order : COMPARE(b->depth, a->depth);
    order = order ? order : strcmp(a->match->name, b->match->name);
    return order ? order : COMPARE(a->match, b->match);
}

static void rank_sampled_rows(struct changes *changes)
{
    size_t kept = 0;
    vec_each(row, &changes->rows) {
        weigh_row(row, &changes->comparison->noise);
        changes->changed += function_has_changed(row);
        if (row->total_sums[BASE].weight > 0 || row->total_sums[NEW].weight > 0)
            changes->rows.items[kept++] = *row;
    }
    changes->rows.count = kept;
    vec_sort(&changes->rows, compare_importance);
    vec_each(row, &changes->rows)
        if (row->self.verdict == VERDICT_SAME &&
            row->self.noise > (changes->noisiest ? changes->noisiest->self.noise : 0))
            changes->noisiest = row;
}

static bool sum_label_values(struct changes *changes, int index, struct error *err)
{
    const struct side *side = &changes->comparison->sides[index];
    const struct call_tree *tree = &side->tree;
    SCOPED(vec_release) call_groups groups = { 0 };
    SCOPED(vec_release) u32_vec value_of_row = { 0 };
    if (!vec_resize(&value_of_row, tree->event->samples.rows) ||
        !group_rows(side->profile, &tree->spans, 0, &changes->labels, &tree->rows, &groups,
                    value_of_row.items))
        return error_no_memory(err);
    size_t count = changes->labels.values.entries.count;
    if (count > MAX_LABEL_VALUES)
        return error_set(err, EINVAL,
                         "%.100s has more than %d values, which is too many to compare; filter the "
                         "samples first",
                         changes->labels.columns.names[0], MAX_LABEL_VALUES);
    if (!vec_resize(&changes->label_sums[BASE], count) ||
        !vec_resize(&changes->label_sums[NEW], count))
        return error_no_memory(err);
    vec_each(row, &tree->rows)
        value_of_row.items[*row] = groups.items[value_of_row.items[*row]].key.labels[0];
    side_sum_rows_by_row(side, value_of_row.items, changes->label_sums[index].items);
    return true;
}

static bool compare_label_values(struct changes *changes, struct comparison *c, struct error *err)
{
    const char *key = label_column_key(&changes->labels.columns, 0);
    if (!profile_has_label_key(c->sides[BASE].profile, key) &&
        !require_label_key(c->sides[NEW].profile, key, err))
        return false;
    if (!sum_label_values(changes, BASE, err) || !sum_label_values(changes, NEW, err))
        return false;
    size_t count = changes->labels.values.entries.count;
    if (!vec_resize(&changes->rows, count) || !vec_resize(&changes->label_values, count))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct function_change *row = &changes->rows.items[i];
        changes->label_values.items[i] =
            (struct match){ .function = { NO_FUNCTION, NO_FUNCTION },
                            .name = changes->labels.values.entries.items[i].bytes };
        row->match = &changes->label_values.items[i];
        for (int side = 0; side < SIDES; side++) {
            row->self_sums[side] = &changes->label_sums[side].items[i];
            row->total_sums[side] = *row->self_sums[side];
        }
    }
    find_discoveries(&changes->rows, &c->noise, EXTENT_SELF);
    vec_each(row, &changes->rows)
        row->total = row->self;
    return true;
}

static bool compare_functions(struct changes *changes, struct comparison *c)
{
    if (!vec_resize(&changes->rows, c->matching.matches.count) || !sum_totals(changes, BASE) ||
        !sum_totals(changes, NEW))
        return false;
    for (size_t i = 0; i < changes->rows.count; i++) {
        struct function_change *row = &changes->rows.items[i];
        row->match = &c->matching.matches.items[i];
        for (int side = 0; side < SIDES; side++)
            row->self_sums[side] = &c->sides[side].self_by_match[i];
    }
    find_discoveries(&changes->rows, &c->noise, EXTENT_SELF);
    find_discoveries(&changes->rows, &c->noise, EXTENT_TOTAL);
    if (!add_warnings(c, &changes->rows))
        return false;
    mark_inherited(c, &changes->rows, BASE);
    mark_inherited(c, &changes->rows, NEW);
    return discount_replacements(c, &changes->rows);
}

bool changes_build(struct changes *changes, struct comparison *c, struct error *err)
{
    changes->comparison = c;
    if (changes_are_of_label(changes)) {
        if (!compare_label_values(changes, c, err))
            return false;
    } else if (!compare_functions(changes, c)) {
        return error_no_memory(err);
    }
    rank_sampled_rows(changes);
    whole_judge(&changes->whole, c);
    changes->obstacle = find_obstacle(c, &changes->rows);
    return diff_notes_build(&changes->notes, c, &changes->rows) || error_no_memory(err);
}

void changes_free(struct changes *changes)
{
    vec_free(&changes->rows);
    vec_free(&changes->notes);
    interner_free(&changes->labels.values);
    vec_free(&changes->label_values);
    vec_free(&changes->label_sums[BASE]);
    vec_free(&changes->label_sums[NEW]);
}

const char *function_presence(const struct function_change *row)
{
    return row->total_sums[BASE].weight <= 0  ? "appeared"
           : row->total_sums[NEW].weight <= 0 ? "vanished"
                                              : "both";
}
