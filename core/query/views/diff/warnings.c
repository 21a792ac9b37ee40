#include "core/query/views/diff/warnings.h"

#include "core/query/views/diff/growth.h"

#include <math.h>
#include <string.h>

const char *diff_warning_name(enum diff_warning warning)
{
    return (const char *[]){ NULL, "unnamed", "inlined", "truncated", "thread" }[warning];
}

static void mark_unclear(struct function_change *row, struct change *change,
                         enum diff_warning warning)
{
    if (change->verdict == VERDICT_SAME || change->verdict == VERDICT_UNCLEAR)
        return;
    change->verdict = VERDICT_UNCLEAR;
    row->growth[change == &row->self ? EXTENT_SELF : EXTENT_TOTAL] = 0;
    if (change == &row->self || !row->warning)
        row->warning = warning;
}

static void mark_both_unclear(struct function_change *row, enum diff_warning warning)
{
    mark_unclear(row, &row->total, warning);
    mark_unclear(row, &row->self, warning);
}

static double share_of(const struct comparison *c, int side, const struct sample_sums *part)
{
    return part->weight / c->noise.whole[side].weight;
}

static bool is_only_on(const struct function_change *row, int side)
{
    return row->total_sums[side].weight > 0 && row->total_sums[!side].weight <= 0;
}

/* How much of one module has symbols, as shares of each side. */
struct symbol_coverage {
    double unnamed_self[SIDES], unnamed_total[SIDES];
    double exclusive_self[SIDES]; /* of the named functions that only this side has */
    bool is_on[SIDES];
};

static void sum_symbol_coverage(const struct comparison *c, const function_changes *rows,
                                struct symbol_coverage *coverages, size_t count)
{
    const struct matching *matching = &c->matching;
    for (int side = 0; side < SIDES; side++)
        vec_each(module_group, &matching->module_group_of[side])
            coverages[*module_group].is_on[side] = true;
    vec_each(row, rows) {
        struct symbol_coverage *coverage = &coverages[row->match->module_group];
        for (int side = 0; side < SIDES; side++) {
            double self = share_of(c, side, row->self_sums[side]);
            if (row->match->is_unnamed) {
                coverage->unnamed_self[side] += self;
                coverage->unnamed_total[side] =
                    MAX(coverage->unnamed_total[side], share_of(c, side, &row->total_sums[side]));
            } else if (is_only_on(row, side)) {
                coverage->exclusive_self[side] += self;
            }
        }
    }
    /* A stripped program that was also renamed has no counterpart, so it counts as no module. */
    for (size_t i = 1; i < count; i++) {
        for (int side = 0; side < SIDES; side++) {
            if (coverages[i].is_on[!side])
                continue;
            coverages[0].unnamed_self[side] += coverages[i].unnamed_self[side];
            coverages[0].unnamed_total[side] =
                MAX(coverages[0].unnamed_total[side], coverages[i].unnamed_total[side]);
        }
    }
}

/* Whether the other side has enough extra unnamed code to contain a function that only this side
 * has. */
static bool may_lack_name(const struct comparison *c, const struct symbol_coverage *coverage,
                          const struct function_change *row, int side)
{
    double self = share_of(c, side, row->self_sums[side]);
    double total = share_of(c, side, &row->total_sums[side]);
    return self > total / 2
               ? coverage->unnamed_self[!side] - coverage->unnamed_self[side] >= self / 2
               : coverage->unnamed_total[!side] - coverage->unnamed_total[side] >= total / 2;
}

/* Whether a pool is larger on one side because only the other side has names for that code.
 * `exclusive_self` is the sum over all modules, for a module that has no counterpart. */
static bool may_hold_named_code(const struct comparison *c, const struct symbol_coverage *own,
                                const double *exclusive_self, const struct function_change *row)
{
    const struct change *change = row->self.verdict != VERDICT_SAME ? &row->self : &row->total;
    int lower = change->delta > 0 ? BASE : NEW;
    double whole = whole_value(&c->noise, lower);
    double named = (own->is_on[lower] ? own->exclusive_self : exclusive_self)[lower];
    return named * whole >= fabs(change->delta) / 2 ||
           (change == &row->total && is_only_on(row, !lower));
}

/* One side may have been stripped, or have lacked a library's symbols. */
static bool warn_of_unnamed(const struct comparison *c, function_changes *rows)
{
    const struct matching *matching = &c->matching;
    size_t count = matching->module_group_of[BASE].count + matching->module_group_of[NEW].count;
    SCOPED(free_pointer) struct symbol_coverage *coverages = calloc(count, sizeof *coverages);
    if (!coverages)
        return false;
    sum_symbol_coverage(c, rows, coverages, count);
    double exclusive_self[SIDES] = { 0 };
    for (size_t i = 0; i < count; i++)
        for (int side = 0; side < SIDES; side++)
            exclusive_self[side] += coverages[i].exclusive_self[side];
    vec_each(row, rows) {
        const struct symbol_coverage *own = &coverages[row->match->module_group];
        int side = is_only_on(row, BASE) ? BASE : NEW;
        bool is_explained =
            row->match->is_unnamed
                ? own->exclusive_self[!side] >=
                      MAX(share_of(c, side, row->self_sums[side]) / 2, 0.005)
                : may_lack_name(c, own, row, side) || may_lack_name(c, coverages, row, side);
        if (row->match->is_pool ? may_hold_named_code(c, own, exclusive_self, row)
                                : is_only_on(row, side) && is_explained)
            mark_both_unclear(row, WARNING_UNNAMED);
    }
    return true;
}

/* Sets each node's owner: its own match or, for a function that only this side has, its caller's
 * owner. If both sides have the same build, only inline frames can differ. */
static void find_owners(const struct comparison *c, const function_changes *rows, int side,
                        uint32_t *owner_of_node)
{
    const call_nodes *nodes = &c->sides[side].tree.nodes;
    bool is_one_profile = c->sides[BASE].profile == c->sides[NEW].profile;
    for (uint32_t id = 1; id < nodes->count; id++) {
        const struct call_node *node = &nodes->items[id];
        uint32_t own = comparison_match_of_node(c, side, id);
        const struct function_change *row = &rows->items[own];
        bool may_differ = !row->match->is_same_build || (node->inlined && !is_one_profile);
        owner_of_node[id] =
            node->parent && may_differ && is_only_on(row, side) ? owner_of_node[node->parent] : own;
    }
}

/* Whether the caller's self is higher on the side that lacks those callees, by at least half of
 * their weight. */
static bool absorbed_callees(const struct comparison *c, const struct function_change *row,
                             const struct sample_sums *base_owned,
                             const struct sample_sums *new_owned)
{
    double median = c->noise.median_ratio;
    double self_gain =
        share_of(c, NEW, row->self_sums[NEW]) - median * share_of(c, BASE, row->self_sums[BASE]);
    double callee_loss =
        self_gain - (share_of(c, NEW, new_owned) - median * share_of(c, BASE, base_owned));
    return !is_only_on(row, BASE) && !is_only_on(row, NEW) && fabs(callee_loss) > 1e-9 &&
           self_gain / callee_loss >= 0.5;
}

struct inlining {
    uint32_t *owner_of_node[SIDES];
    struct sample_sums *owned[SIDES]; /* by match: its self, plus that of the callees it owns */
    bool *absorbed;                   /* by match */
    double *moved;                    /* by match: how much of its self a caller absorbed */
};

static void inlining_free(struct inlining *inlining)
{
    for (int side = 0; side < SIDES; side++) {
        free(inlining->owner_of_node[side]);
        free(inlining->owned[side]);
    }
    free(inlining->absorbed);
    free(inlining->moved);
}

static void check_owner(const struct comparison *c, struct function_change *row,
                        const struct sample_sums *base_owned, const struct sample_sums *new_owned)
{
    struct change owned = noise_compare(&c->noise, base_owned, new_owned, EXTENT_SELF);
    row->growth[EXTENT_SELF] = MIN(row->growth[EXTENT_SELF], growth_of(&c->noise, &owned));
    if (owned.verdict != row->self.verdict)
        mark_unclear(row, &row->self, WARNING_INLINED);
}

/* Without debug information, a function that one build inlines is counted as its caller. */
static bool warn_of_inlined(const struct comparison *c, function_changes *rows)
{
    size_t count = rows->count;
    SCOPED(inlining_free)
    struct inlining in = { .absorbed = calloc(count, sizeof(bool)),
                           .moved = calloc(count, sizeof(double)) };
    for (int side = 0; side < SIDES; side++) {
        in.owner_of_node[side] = calloc(c->sides[side].tree.nodes.count, sizeof(uint32_t));
        in.owned[side] = calloc(count, sizeof(struct sample_sums));
        if (!in.absorbed || !in.moved || !in.owner_of_node[side] || !in.owned[side])
            return false;
        find_owners(c, rows, side, in.owner_of_node[side]);
        side_sum_rows(&c->sides[side], in.owner_of_node[side], in.owned[side]);
    }
    for (size_t i = 0; i < count; i++) {
        struct function_change *row = &rows->items[i];
        in.absorbed[i] = absorbed_callees(c, row, &in.owned[BASE][i], &in.owned[NEW][i]);
        if (in.absorbed[i])
            check_owner(c, row, &in.owned[BASE][i], &in.owned[NEW][i]);
    }
    for (int side = 0; side < SIDES; side++) {
        const struct call_tree *tree = &c->sides[side].tree;
        vec_each(row, &tree->rows) {
            uint32_t node = call_tree_node_of_row(tree, *row), owner = in.owner_of_node[side][node];
            uint32_t own = comparison_match_of_node(c, side, node);
            if (owner != own && in.absorbed[owner])
                in.moved[own] += (double)tree->event->samples.weight[*row] * c->sides[side].scale;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct function_change *row = &rows->items[i];
        if (in.moved[i] > (row->self_sums[BASE]->weight + row->self_sums[NEW]->weight) / 2)
            mark_both_unclear(row, WARNING_INLINED);
    }
    return true;
}

bool may_be_truncation(const struct comparison *c, const struct change *total)
{
    int lower = total->delta > 0 ? BASE : NEW;
    double hidden = c->sides[lower].truncated - c->sides[!lower].truncated;
    hidden *= whole_value(&c->noise, lower);
    return hidden > 0 && fabs(total->delta) - total->noise <= hidden;
}

static void warn_of_truncated(const struct comparison *c, function_changes *rows)
{
    vec_each(row, rows) {
        /* A change in self does not depend on the callers, so truncation cannot explain it. */
        bool is_own = row->total.verdict == row->self.verdict &&
                      fabs(row->self.delta) >= fabs(row->total.delta) / 2;
        if (strcmp(row->match->name, TRUNCATED_NAME) == 0)
            mark_both_unclear(row, WARNING_TRUNCATED);
        else if (!is_own && may_be_truncation(c, &row->total))
            mark_unclear(row, &row->total, WARNING_TRUNCATED);
    }
}

/* A format without threads may have their names as its outermost frames. */
static void warn_of_thread_names(const struct comparison *c, function_changes *rows, int side)
{
    const struct call_tree *tree = &c->sides[side].tree;
    const struct profile *other = c->sides[!side].profile;
    if (tree->event->samples.thread)
        return;
    for (uint32_t node = 1; node < tree->nodes.count; node = tree->nodes.items[node].end) {
        struct function_change *row = &rows->items[comparison_match_of_node(c, side, node)];
        if (!is_only_on(row, side) || !function_differs(row))
            continue;
        vec_each(thread, &other->threads)
            if (strcmp(profile_string(other, thread->name), row->match->name) == 0)
                mark_unclear(row, &row->total, WARNING_THREAD);
    }
}

bool add_warnings(const struct comparison *c, function_changes *rows)
{
    warn_of_thread_names(c, rows, BASE);
    warn_of_thread_names(c, rows, NEW);
    if (!warn_of_unnamed(c, rows) || !warn_of_inlined(c, rows))
        return false;
    warn_of_truncated(c, rows);
    return true;
}
