#include "core/query/views/diff/gate.h"

#include "core/base/text.h"
#include "core/query/views/diff/growth.h"

#include <math.h>

/* With this much noise, a pass would say nothing. */
static const double MAX_NOISE = 0.5;

double whole_growth(const struct whole_change *whole)
{
    const struct change *change = &whole->change;
    return whole->is_judged && change->verdict == VERDICT_GREW
               ? (change->delta - change->noise) / change->value[BASE]
               : 0;
}

double function_growth(const struct changes *changes, const struct function_change *row,
                       enum extent extent)
{
    return row->growth[extent] / whole_value(&changes->comparison->noise, BASE);
}

double largest_possible_growth(const struct changes *changes)
{
    const struct noise_model *noise = &changes->comparison->noise;
    double largest = 0;
    for (size_t i = 0; i < WHOLE_MEASURES; i++) {
        const struct whole_change *whole = &changes->whole.measures[i];
        const struct change *change = &whole->change;
        if (whole->is_judged)
            largest = MAX(largest, (change->delta + change->noise) / change->value[BASE]);
    }
    vec_each(row, &changes->rows) {
        const struct change *both[] = { &row->self, &row->total };
        for (size_t i = 0; i < COUNT_OF(both); i++)
            if (both[i]->verdict == VERDICT_SAME || row->growth[i] > 0)
                largest = MAX(largest,
                              (fmin(own_delta(noise, both[i]), both[i]->delta) + both[i]->noise) /
                                  whole_value(noise, BASE));
    }
    return largest;
}

static bool has_regression(const struct changes *changes, double limit)
{
    for (size_t i = 0; i < WHOLE_MEASURES; i++)
        if (whole_growth(&changes->whole.measures[i]) > limit)
            return true;
    vec_each(row, &changes->rows)
        if (function_growth(changes, row, EXTENT_SELF) > limit ||
            function_growth(changes, row, EXTENT_TOTAL) > limit)
            return true;
    return false;
}

struct gate gate_judge(const struct changes *changes, double limit)
{
    struct gate gate = { GATE_CANNOT_JUDGE };
    if (changes->obstacle.text[0]) {
        snprintf(gate.reason, sizeof gate.reason, "%s", changes->obstacle.text);
        return gate;
    }
    if (has_regression(changes, limit))
        return (struct gate){ GATE_FAILED };
    const struct change *whole = changes->whole.decisive ? &changes->whole.decisive->change : NULL;
    double noise = whole ? whole->noise / whole->value[BASE] : 0;
    if (!whole || whole->verdict != VERDICT_SAME || noise <= MAX(MAX_NOISE, limit))
        return (struct gate){ GATE_PASSED };
    snprintf(gate.reason, sizeof gate.reason,
             "The runs vary so much that a change of %.0f%% could hide in the noise. Record more "
             "runs, or use a quieter machine.",
             100 * noise);
    return gate;
}
