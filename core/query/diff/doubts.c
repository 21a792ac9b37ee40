#include "core/query/diff/doubts.h"

#include <math.h>
#include <string.h>

const char *doubt_name(enum doubt doubt)
{
    return (const char *[]){ NULL, "unnamed", "inlined", "truncated", "thread" }[doubt];
}

static void doubt_one(struct function_change *row, struct change *change, enum doubt doubt)
{
    if (change->verdict == VERDICT_SAME || change->verdict == VERDICT_UNCLEAR)
        return;
    change->verdict = VERDICT_UNCLEAR;
    if (change == &row->self)
        row->self_growth = 0;
    if (change == &row->self || !row->doubt)
        row->doubt = doubt;
}

static void doubt_both(struct function_change *row, enum doubt doubt)
{
    doubt_one(row, &row->total, doubt);
    doubt_one(row, &row->self, doubt);
}

static double share_of(const struct changes *changes, int side, const struct evidence *part)
{
    return part->weight / changes->comparison->noise.whole[side].weight;
}

static bool is_only_on(const struct function_change *row, int side)
{
    return row->total_sums[side].weight > 0 && row->total_sums[!side].weight <= 0;
}

/* Shares of one module, by side. */
struct naming {
    double unnamed_self[SIDES], unnamed_total[SIDES];
    double lone_self[SIDES]; /* of the named functions that only this side has */
    bool is_on[SIDES];
};

static void sum_naming(const struct changes *changes, struct naming *namings, size_t count)
{
    const struct matching *matching = &changes->comparison->matching;
    for (int side = 0; side < SIDES; side++)
        vec_each(family, &matching->family_of[side])
            namings[*family].is_on[side] = true;
    vec_each(row, &changes->rows) {
        struct naming *naming = &namings[row->match->family];
        for (int side = 0; side < SIDES; side++) {
            double self = share_of(changes, side, row->self_sums[side]);
            if (row->match->is_unnamed) {
                naming->unnamed_self[side] += self;
                naming->unnamed_total[side] = MAX(naming->unnamed_total[side],
                                                  share_of(changes, side, &row->total_sums[side]));
            } else if (is_only_on(row, side)) {
                naming->lone_self[side] += self;
            }
        }
    }
    /* A stripped program that was also renamed has no counterpart, so it counts as no module. */
    for (size_t i = 1; i < count; i++) {
        for (int side = 0; side < SIDES; side++) {
            if (namings[i].is_on[!side])
                continue;
            namings[0].unnamed_self[side] += namings[i].unnamed_self[side];
            namings[0].unnamed_total[side] =
                MAX(namings[0].unnamed_total[side], namings[i].unnamed_total[side]);
        }
    }
}

/* Whether the other side has enough more unnamed code to hold a function that only this one has. */
static bool may_lack_name(const struct changes *changes, const struct naming *naming,
                          const struct function_change *row, int side)
{
    double self = share_of(changes, side, row->self_sums[side]);
    double total = share_of(changes, side, &row->total_sums[side]);
    return self > total / 2
               ? naming->unnamed_self[!side] - naming->unnamed_self[side] >= self / 2
               : naming->unnamed_total[!side] - naming->unnamed_total[side] >= total / 2;
}

/* One side may have been stripped, or have lacked a library's symbols. */
static bool doubt_unnamed(struct changes *changes)
{
    const struct matching *matching = &changes->comparison->matching;
    size_t count = matching->family_of[BASE].count + matching->family_of[NEW].count;
    SCOPED(free_pointer) struct naming *namings = calloc(count, sizeof *namings);
    if (!namings)
        return false;
    sum_naming(changes, namings, count);
    vec_each(row, &changes->rows) {
        const struct naming *own = &namings[row->match->family];
        int side = is_only_on(row, BASE) ? BASE : NEW;
        bool is_explained = row->match->is_unnamed
                                ? own->lone_self[!side] >=
                                      MAX(share_of(changes, side, row->self_sums[side]) / 2, 0.005)
                                : may_lack_name(changes, own, row, side) ||
                                      may_lack_name(changes, namings, row, side);
        if (row->match->is_pool || (is_only_on(row, side) && is_explained))
            doubt_both(row, DOUBT_UNNAMED);
    }
    return true;
}

/* Gives each node its own match, or for a function that only this side has, its caller's. In one
 * build, only the debug information can differ. */
static void find_holders(const struct changes *changes, int side, uint32_t *holder_of_node)
{
    const struct comparison *c = changes->comparison;
    const call_nodes *nodes = &c->sides[side].tree.nodes;
    bool is_one_profile = c->sides[BASE].profile == c->sides[NEW].profile;
    for (uint32_t id = 1; id < nodes->count; id++) {
        const struct call_node *node = &nodes->items[id];
        uint32_t own = comparison_match_of_node(c, side, id);
        const struct function_change *row = &changes->rows.items[own];
        bool may_differ = !row->match->is_same_build || (node->inlined && !is_one_profile);
        holder_of_node[id] = node->parent && may_differ && is_only_on(row, side)
                                 ? holder_of_node[node->parent]
                                 : own;
    }
}

/* Whether the caller's self is higher on the side without those callees, by most of their weight.
 */
static bool took_in_callees(const struct changes *changes, const struct function_change *row,
                            const struct evidence *base_held, const struct evidence *new_held)
{
    double usual = changes->comparison->noise.typical_ratio;
    double self_gain = share_of(changes, NEW, row->self_sums[NEW]) -
                       usual * share_of(changes, BASE, row->self_sums[BASE]);
    double callee_loss =
        self_gain - (share_of(changes, NEW, new_held) - usual * share_of(changes, BASE, base_held));
    return !is_only_on(row, BASE) && !is_only_on(row, NEW) && fabs(callee_loss) > 1e-9 &&
           self_gain / callee_loss >= 0.5;
}

struct inlining {
    uint32_t *holder_of_node[SIDES];
    struct evidence *held[SIDES]; /* by match: its self, with that of the callees that it holds */
    bool *took_in;                /* by match */
    double *moved;                /* by match: the part of its self that such callers took in */
};

static void inlining_free(struct inlining *inlining)
{
    for (int side = 0; side < SIDES; side++) {
        free(inlining->holder_of_node[side]);
        free(inlining->held[side]);
    }
    free(inlining->took_in);
    free(inlining->moved);
}

static void judge_holder(const struct changes *changes, struct function_change *row,
                         const struct evidence *base_held, const struct evidence *new_held)
{
    struct change held = noise_judge(&changes->comparison->noise, base_held, new_held, EXTENT_SELF);
    row->self_growth = MIN(row->self_growth, MAX(held.delta - held.noise, 0));
    if (held.verdict != row->self.verdict)
        doubt_one(row, &row->self, DOUBT_INLINED);
}

/* Without debug information, a function that one build inlines vanishes into its caller. */
static bool doubt_inlined(struct changes *changes)
{
    const struct comparison *c = changes->comparison;
    size_t count = changes->rows.count;
    SCOPED(inlining_free)
    struct inlining in = { .took_in = calloc(count, sizeof(bool)),
                           .moved = calloc(count, sizeof(double)) };
    for (int side = 0; side < SIDES; side++) {
        in.holder_of_node[side] = calloc(c->sides[side].tree.nodes.count, sizeof(uint32_t));
        in.held[side] = calloc(count, sizeof(struct evidence));
        if (!in.took_in || !in.moved || !in.holder_of_node[side] || !in.held[side])
            return false;
        find_holders(changes, side, in.holder_of_node[side]);
        side_evidence(&c->sides[side], in.holder_of_node[side], in.held[side]);
    }
    for (size_t i = 0; i < count; i++) {
        struct function_change *row = &changes->rows.items[i];
        in.took_in[i] = took_in_callees(changes, row, &in.held[BASE][i], &in.held[NEW][i]);
        if (in.took_in[i])
            judge_holder(changes, row, &in.held[BASE][i], &in.held[NEW][i]);
    }
    for (int side = 0; side < SIDES; side++) {
        const struct call_tree *tree = &c->sides[side].tree;
        vec_each(row, &tree->rows) {
            uint32_t node = call_tree_node_of_row(tree, *row),
                     holder = in.holder_of_node[side][node];
            uint32_t own = comparison_match_of_node(c, side, node);
            if (holder != own && in.took_in[holder])
                in.moved[own] += (double)tree->event->samples.weight[*row] * c->sides[side].scale;
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct function_change *row = &changes->rows.items[i];
        if (in.moved[i] > (row->self_sums[BASE]->weight + row->self_sums[NEW]->weight) / 2)
            doubt_both(row, DOUBT_INLINED);
    }
    return true;
}

/* A cut stack is missing from the totals of its outer callers. */
static void doubt_truncated(struct changes *changes)
{
    const struct comparison *c = changes->comparison;
    vec_each(row, &changes->rows) {
        int lower = row->total.delta > 0 ? BASE : NEW;
        double hidden = c->sides[lower].truncated - c->sides[!lower].truncated;
        hidden *= c->noise.measure == BY_SHARE ? 1 : c->noise.whole[lower].weight;
        /* What its self shows is seen in any stack. */
        bool is_own = row->total.verdict == row->self.verdict &&
                      fabs(row->self.delta) >= fabs(row->total.delta) / 2;
        if (strcmp(row->match->name, TRUNCATED_NAME) == 0)
            doubt_both(row, DOUBT_TRUNCATED);
        else if (!is_own && hidden > 0 && fabs(row->total.delta) - row->total.noise <= hidden)
            doubt_one(row, &row->total, DOUBT_TRUNCATED);
    }
}

/* A format without threads may have their names as its outermost frames. */
static void doubt_threads(struct changes *changes, int side)
{
    const struct comparison *c = changes->comparison;
    const struct call_tree *tree = &c->sides[side].tree;
    const struct profile *other = c->sides[!side].profile;
    if (tree->event->samples.thread)
        return;
    for (uint32_t node = 1; node < tree->nodes.count; node = tree->nodes.items[node].end) {
        struct function_change *row = &changes->rows.items[comparison_match_of_node(c, side, node)];
        if (!is_only_on(row, side) || !function_differs(row))
            continue;
        vec_each(thread, &other->threads)
            if (strcmp(profile_string(other, thread->name), row->match->name) == 0)
                doubt_one(row, &row->total, DOUBT_THREAD);
    }
}

bool changes_raise_doubts(struct changes *changes)
{
    doubt_threads(changes, BASE);
    doubt_threads(changes, NEW);
    if (!doubt_unnamed(changes) || !doubt_inlined(changes))
        return false;
    doubt_truncated(changes);
    return true;
}
