#include "core/query/diff/changes.h"

#include "core/query/diff/doubts.h"
#include "core/query/diff/notes.h"

#include <math.h>

/* A sample counts once in a total, however often recursion puts the function on its stack. */
static bool sum_totals(struct changes *changes, int side)
{
    const struct comparison *c = changes->comparison;
    const call_nodes *nodes = &c->sides[side].tree.nodes;
    SCOPED(free_pointer) struct evidence *below = calloc(nodes->count, sizeof *below);
    SCOPED(free_pointer)
    uint32_t *covered_until = calloc(changes->rows.count, sizeof *covered_until);
    if (!below || !covered_until)
        return false;
    side_evidence(&c->sides[side], NULL, below);
    for (size_t id = nodes->count; id-- > 1;)
        evidence_add(&below[nodes->items[id].parent], &below[id]);
    for (uint32_t id = 1; id < nodes->count; id++) {
        uint32_t match = comparison_match_of_node(c, side, id);
        if (id < covered_until[match])
            continue;
        covered_until[match] = nodes->items[id].end;
        evidence_add(&changes->rows.items[match].total_sums[side], &below[id]);
    }
    return true;
}

static void judge(struct function_change *row, const struct noise_model *model)
{
    row->self = noise_judge(model, row->self_sums[BASE], row->self_sums[NEW], EXTENT_SELF);
    row->total = noise_judge(model, &row->total_sums[BASE], &row->total_sums[NEW], EXTENT_TOTAL);
    row->self_growth = MAX(row->self.delta - row->self.noise, 0);
}

static bool is_told_by_total(const struct function_change *row)
{
    return is_change(row->total.verdict) && !is_change(row->self.verdict);
}

/* When one function grows, every other's share shrinks. */
static void find_own_delta(struct function_change *row, const struct noise_model *model)
{
    const struct change *change = is_told_by_total(row) ? &row->total : &row->self;
    bool by_share = model->measure == BY_SHARE;
    row->own_delta =
        change->value[NEW] - change->value[BASE] * (by_share ? model->typical_ratio : 1);
    row->is_displaced = by_share && function_has_changed(row) &&
                        fabs(row->own_delta) <= MIN(change->noise, fabs(change->delta) / 2);
}

static int tier_of(const struct function_change *row)
{
    if (function_has_changed(row))
        return row->is_displaced ? 2 : is_told_by_total(row) ? 1 : 0;
    return row->self.verdict == VERDICT_UNKNOWN ? 3 : function_differs(row) ? 4 : 5;
}

static int compare_importance(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    int order = COMPARE(tier_of(a), tier_of(b));
    if (!order && !a->is_displaced)
        order = COMPARE(fabs(b->own_delta), fabs(a->own_delta));
    order = order ? order : COMPARE(fabs(b->self.delta), fabs(a->self.delta));
    order = order ? order : COMPARE(fabs(b->total.delta), fabs(a->total.delta));
    order = order ? order : strcmp(a->match->name, b->match->name);
    return order ? order : COMPARE(a->match, b->match);
}

static void rank_sampled_rows(struct changes *changes)
{
    size_t kept = 0;
    vec_each(row, &changes->rows) {
        find_own_delta(row, &changes->comparison->noise);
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

bool changes_build(struct changes *changes, const struct comparison *c)
{
    changes->comparison = c;
    if (!vec_resize(&changes->rows, c->matching.matches.count) || !sum_totals(changes, BASE) ||
        !sum_totals(changes, NEW))
        return false;
    for (size_t i = 0; i < changes->rows.count; i++) {
        struct function_change *row = &changes->rows.items[i];
        row->match = &c->matching.matches.items[i];
        for (int side = 0; side < SIDES; side++)
            row->self_sums[side] = &c->sides[side].selves[i];
        judge(row, &c->noise);
    }
    if (!changes_raise_doubts(changes))
        return false;
    rank_sampled_rows(changes);
    return changes_add_notes(changes);
}

void changes_free(struct changes *changes)
{
    vec_free(&changes->rows);
    vec_free(&changes->notes);
}

const char *function_presence(const struct function_change *row)
{
    return row->total_sums[BASE].weight <= 0  ? "appeared"
           : row->total_sums[NEW].weight <= 0 ? "vanished"
                                              : "both";
}
