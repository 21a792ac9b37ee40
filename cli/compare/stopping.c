#include "cli/compare/stopping.h"

#include "core/query/views/diff/gate.h"

#include <math.h>

/* This much beyond the noise, chance explains a change about 25 times less often. */
static const double STRONG = 1.25;
/* Shares of the whole. Noise below the first is not worth more runs, and below the second it is not
 * once a function has been found to change. */
static const double NEGLIGIBLE = 0.01, SMALL = 0.05;

static bool is_strong(const struct change *change)
{
    return is_change(change->verdict) && fabs(change->delta) > STRONG * change->noise;
}

/* Whether a change was found, and more runs would not find where most of it is. */
static bool is_change_located(const struct changes *changes)
{
    const struct change *whole = &changes->whole.decisive->change;
    const struct function_change *first = changes->rows.items;
    double weight = changes->comparison->noise.whole[BASE].weight;
    double unexplained = changes->whole.measures[WHOLE_EVENT].change.delta / weight;
    vec_each(row, &changes->rows)
        unexplained -= is_change(row->self.verdict) ? row->self.delta / weight : 0;
    double hidden = changes->noisiest ? changes->noisiest->self.noise / weight : 0;
    if (is_strong(whole) && hidden < fabs(whole->delta) / whole->value[BASE] / 4)
        return true;
    bool is_whole_known = is_strong(whole) || whole->noise < SMALL * whole->value[BASE];
    return is_whole_known && (is_strong(&first->self) || is_strong(&first->total)) &&
           fabs(unexplained) <= changes->whole.measures[WHOLE_EVENT].change.noise / weight;
}

static bool is_precise(const struct changes *changes)
{
    const struct change *whole = &changes->whole.decisive->change;
    double hidden = changes->noisiest ? changes->noisiest->self.noise : 0;
    return whole->noise < NEGLIGIBLE * whole->value[BASE] &&
           hidden < NEGLIGIBLE * changes->comparison->noise.whole[BASE].weight;
}

bool answer_is_clear(const struct changes *changes, const struct diff_report *report)
{
    const char *obstacle = changes->obstacle.kind;
    if (obstacle)
        return strcmp(obstacle, "few_samples") != 0;
    if (!report->has_limit)
        return is_change_located(changes) || is_precise(changes);
    if (gate_judge(changes, report->limit).outcome == GATE_FAILED)
        return is_change_located(changes);
    double possible = largest_possible_growth(changes);
    return possible < report->limit ||
           (possible < NEGLIGIBLE && (is_change_located(changes) || is_precise(changes)));
}
