#include "core/query/views/diff/noise.h"

#include "core/query/views/diff/variation.h"

#include <math.h>

/* For a one-sided test at 95%. */
static const double DIRECTION_CHANCE = 0.1;
/* Interrupts and page faults vary with the machine's load, by up to this share of the total. */
static const double MAX_INTERFERENCE = 0.04;

const char *verdict_name(enum verdict verdict)
{
    return (const char *[]){ "same", "grew", "shrank", "unclear", "unknown" }[verdict];
}

static double limit_of(struct variation variation, double chance)
{
    return fmax(deviation_limit(variation.all, chance),
                deviation_limit((struct variance){ variation.floor, INFINITY }, chance));
}

/* The machine's speed moves all weights together, and is usually most of their noise. So a weight
 * has also changed if its share has, and if the weight itself moved that way, and further than that
 * of an unchanged function did. Returns the smallest delta for which all of that holds. */
static double limit_beside_rest(const struct contrast *weights, struct variation of_weight,
                                double delta, double chance)
{
    const struct sample_sums *whole = weights->model->whole;
    double base = weights->parts[BASE]->weight, new = weights->parts[NEW]->weight;
    double base_rest = whole[BASE].weight - base, new_rest = whole[NEW].weight - new;
    if (MIN(base_rest / whole[BASE].weight, new_rest / whole[NEW].weight) < 1e-6)
        return INFINITY;
    struct contrast shares = *weights;
    shares.measure = BY_SHARE;
    /* The difference of the shares is (new - base * new_rest / base_rest) divided by this. */
    double scale = whole[BASE].weight * whole[NEW].weight / base_rest;
    double of_share = limit_of(variation_of_difference(&shares), chance) * scale;
    double sign = delta > 0 ? 1 : -1, rest_drift = new_rest / base_rest - 1;
    double median_drift = weights->model->median_ratio * whole[NEW].weight / whole[BASE].weight - 1;
    double of_direction =
        noise_is_measured(weights->model) ? limit_of(of_weight, DIRECTION_CHANCE) : 0;
    return fmax(of_share + base * fmax(sign * rest_drift, sign * median_drift),
                fmax(base * fabs(median_drift), of_direction));
}

/* Returns the delta without the waits for a CPU, and optionally without the interference. */
static double delta_without(const struct contrast *c, bool drops_interference)
{
    double values[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct sample_sums *part = c->parts[side], *whole = &c->model->whole[side];
        double rest =
            whole->weight - whole->queued - (drops_interference ? whole->interference : 0);
        values[side] = part->weight - part->queued - (drops_interference ? part->interference : 0);
        if (c->measure == BY_SHARE)
            values[side] = rest > 1e-9 * whole->weight ? values[side] / rest : 0;
    }
    return values[NEW] - values[BASE];
}

/* The part of a delta that may come from what else the machine was doing. Several runs measure
 * that along with all other noise. */
static double load_allowance(const struct contrast *c, double delta)
{
    const struct sample_sums *wholes = c->model->whole;
    if (noise_is_measured(c->model))
        return 0;
    double sign = delta > 0 ? 1 : -1, unqueued = delta_without(c, false);
    double whole = c->measure == BY_SHARE ? 1 : MAX(wholes[BASE].weight, wholes[NEW].weight);
    double interference = sign * (unqueued - delta_without(c, true));
    return MAX(sign * (delta - unqueued) + MIN(interference, MAX_INTERFERENCE * whole), 0);
}

/* The part of a delta in weight that comes from the lower side having lost more samples. */
static double loss_allowance(const struct contrast *c, double delta)
{
    int lower = delta > 0 ? BASE : NEW;
    double excess = c->model->lost[lower] - c->model->lost[!lower];
    return c->measure == BY_WEIGHT && excess > 0 ? excess * c->parts[!lower]->weight : 0;
}

static struct change difference_of(const struct contrast *c)
{
    struct change change = { .value = { contrast_value(c, BASE), contrast_value(c, NEW) } };
    change.delta = change.value[NEW] - change.value[BASE];
    /* Floating-point sums in a different order round differently. */
    if (fabs(change.delta) <= 1e-12 * change.value[BASE])
        change.delta = 0;
    change.verdict = change.delta == 0 ? VERDICT_SAME : VERDICT_UNKNOWN;
    return change;
}

static struct change with_noise(struct change change, double noise)
{
    change.noise = noise;
    change.verdict = fabs(change.delta) <= noise ? VERDICT_SAME
                     : change.delta > 0          ? VERDICT_GREW
                                                 : VERDICT_SHRANK;
    return change;
}

static struct change compare_samples(const struct contrast *c, double chance)
{
    struct change change = difference_of(c);
    if (!c->model->is_known || change.value[BASE] + change.value[NEW] <= 0)
        return change;
    struct variation variation = variation_of_difference(c);
    double limit = limit_of(variation, chance);
    if (c->measure == BY_WEIGHT)
        limit = fmin(limit, limit_beside_rest(c, variation, change.delta, chance));
    return with_noise(change,
                      limit + load_allowance(c, change.delta) + loss_allowance(c, change.delta));
}

struct change noise_compare(const struct noise_model *model, const struct sample_sums *base,
                            const struct sample_sums *new, enum extent extent)
{
    struct contrast c = { .model = model,
                          .parts = { base, new },
                          .measure = model->measure,
                          .ignores_speed = !model->depends_on_speed };
    double share =
        (base->weight / model->whole[BASE].weight + new->weight / model->whole[NEW].weight) / SIDES;
    /* A share near 1 is only as precise as the small remainder. */
    if (model->measure == BY_SHARE)
        share = MIN(share, 1 - share);
    double chance = model->chance_per_share[extent] * MAX(share, 1e-12);
    return compare_samples(&c, MIN(chance, FALSE_ALARM_CHANCE));
}

struct change noise_compare_wholes(const struct noise_model *model)
{
    struct contrast c = { .model = model,
                          .parts = { &model->whole[BASE], &model->whole[NEW] },
                          .measure = BY_WEIGHT,
                          .ignores_speed = !model->depends_on_speed };
    return compare_samples(&c, FALSE_ALARM_CHANCE);
}

struct change noise_compare_measurement(const struct noise_model *model,
                                        const struct measurement *measurement,
                                        double margins[SIDES])
{
    struct contrast c = { .model = model,
                          .parts = { &measurement->sums[BASE], &measurement->sums[NEW] },
                          .measure = BY_WEIGHT,
                          .is_exact = true,
                          .ignores_speed = !measurement->depends_on_speed };
    for (int side = 0; side < SIDES; side++)
        margins[side] = deviation_limit(variance_of_side(&c, side), FALSE_ALARM_CHANCE);
    return with_noise(difference_of(&c), limit_of(variation_of_difference(&c), FALSE_ALARM_CHANCE));
}
