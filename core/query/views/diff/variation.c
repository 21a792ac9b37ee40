#include "core/query/views/diff/variation.h"

#include <math.h>

enum { BATCHES_PER_PHASE = 2, MIN_SAMPLES_OF_BATCH = 10 };

static double share_of(const struct contrast *c, int side)
{
    return MIN(c->parts[side]->weight / c->model->whole[side].weight, 1);
}

double contrast_value(const struct contrast *c, int side)
{
    return c->measure == BY_SHARE ? share_of(c, side) : c->parts[side]->weight;
}

/* The mean weight of a sample, where each sample is weighted by its own weight. */
static double mean_sample_weight(double weight, double squares, double fallback)
{
    return weight > 0 && squares > 0 ? squares / weight : fallback;
}

/* It is never less than the mean of the whole side, because a few light samples do not prove that
 * the next will be light. If one side has heavy samples, the other may have missed them, so both
 * estimates are raised. */
void contrast_sample_weights(const struct contrast *c, double weights[SIDES])
{
    double coarser = 1, finest[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct sample_sums *part = c->parts[side], *whole = &c->model->whole[side];
        double share = share_of(c, side);
        weights[side] = mean_sample_weight(whole->weight, whole->squares, 1);
        double own = mean_sample_weight(part->weight, part->squares, weights[side]);
        double rest = share < 1 - 1e-9 ? mean_sample_weight(whole->weight - part->weight,
                                                            whole->squares - part->squares, own)
                                       : own;
        /* The larger a part is, the more its share depends on the samples of the rest. */
        double mixed = c->measure == BY_SHARE ? (1 - share) * own + share * rest : own;
        finest[side] = MIN(own, rest);
        coarser = MAX(coarser, mixed / finest[side]);
    }
    for (int side = 0; side < SIDES; side++)
        weights[side] = MAX(weights[side], finest[side] * coarser);
}

/* It is chosen so that the difference is as unlikely as a likelihood ratio test finds it. Unlike
 * the usual formula, this is valid for few samples and for sides of unequal size. */
static double sampling_variance(const struct contrast *c, const double *sample_weights)
{
    bool by_share = c->measure == BY_SHARE;
    double values[SIDES], counts[SIDES], pooled = 0; /* the number of samples in a value of 1 */
    for (int side = 0; side < SIDES; side++) {
        values[side] = contrast_value(c, side);
        counts[side] = (by_share ? c->model->whole[side].weight : 1) / sample_weights[side];
        pooled += values[side] * counts[side];
    }
    pooled /= counts[BASE] + counts[NEW];
    double deviance = 0;
    for (int side = 0; side < SIDES; side++) {
        deviance += counts[side] * poisson_deviance(values[side], pooled);
        if (by_share && pooled < 1)
            deviance += counts[side] * poisson_deviance(1 - values[side], 1 - pooled);
    }
    if (deviance > 1e-3)
        return square(values[NEW] - values[BASE]) / deviance;
    return pooled * (by_share ? MAX(1 - pooled, 0) : 1) * (1 / counts[BASE] + 1 / counts[NEW]);
}

static double binomial_variance(const struct contrast *c, int side, double sample_weight)
{
    double share = share_of(c, side);
    return share * (1 - share) * sample_weight / c->model->whole[side].weight;
}

/* How much more of the whole the part has in these batches than its share would be. */
static double surplus_share(const struct contrast *c, int side, size_t batch)
{
    const struct sample_sums *whole = &c->model->whole[side];
    return (c->parts[side]->batches[batch] - share_of(c, side) * whole->batches[batch]) /
           whole->weight;
}

/* Sets what each batch of runs adds to the value beyond the mean, and returns how many there are.
 */
static size_t find_deviations(const struct contrast *c, int side, double *deviations)
{
    size_t runs = c->model->runs[side], count = MIN(runs, (size_t)MAX_BATCHES);
    const struct sample_sums *part = c->parts[side];
    for (size_t i = 0; i < count; i++) {
        size_t first = (i * runs + count - 1) / count, end = ((i + 1) * runs + count - 1) / count;
        deviations[i] =
            c->measure == BY_SHARE
                ? surplus_share(c, side, i)
                : part->batches[i] - part->weight * (double)(end - first) / (double)runs;
    }
    return count;
}

static struct variance variance_between_runs(const struct contrast *c, int side)
{
    double deviations[MAX_BATCHES];
    return variance_of_sum(deviations, find_deviations(c, side, deviations));
}

static struct variance variance_between_pairs(const struct contrast *c)
{
    double base[MAX_BATCHES] = { 0 }, new[MAX_BATCHES];
    find_deviations(c, BASE, base);
    size_t count = find_deviations(c, NEW, new);
    for (size_t i = 0; i < count; i++)
        new[i] -= base[i];
    return variance_of_sum(new, count);
}

/* A window catches bursts of work by chance. Returns the variance that this adds to a share. */
static struct variance variance_of_bursts(const struct contrast *c, int side, double sample_weight)
{
    double deviations[TIME_BATCHES];
    size_t count = 0;
    for (size_t i = 0; i < TIME_BATCHES; i++)
        if (c->model->whole[side].batches[i] > 0)
            deviations[count++] = surplus_share(c, side, i);
    if (count < 2)
        return (struct variance){ 0, INFINITY };
    struct variance variance = variance_of_ordered_sum(deviations, count);
    return (struct variance){ MAX(variance.value - binomial_variance(c, side, sample_weight), 0),
                              MAX(variance.freedom, MIN_FREEDOM) };
}

/* The variance of the part's share among the phases of a single run, beyond sampling. */
static double variance_among_phases(const struct contrast *c, int side, double sample_weight)
{
    const struct sample_sums *whole = &c->model->whole[side];
    double spread = 0;
    int phases = 0;
    for (size_t first = 0; first < TIME_BATCHES; first += BATCHES_PER_PHASE) {
        double surplus = 0, length = 0;
        for (size_t i = first; i < first + BATCHES_PER_PHASE; i++) {
            surplus += surplus_share(c, side, i);
            length += whole->batches[i] / whole->weight;
        }
        phases += length > 0;
        spread += length > 0 ? square(surplus) / length : 0;
    }
    return MAX(spread - MAX(phases - 1, 0) * binomial_variance(c, side, sample_weight), 0);
}

static double share_to_measure(const struct contrast *c, int side, double variance)
{
    return c->measure == BY_SHARE ? variance : variance * square(c->model->whole[side].weight);
}

/* Small functions vary more for their size, as in Taylor's power law. */
static double size_factor(double share)
{
    return pow(share * (1 - share), 1.5);
}

/* The variance that a side's value is assumed to have with unlimited samples. */
static double assumed_variance(const struct contrast *c, int side, double sample_weight)
{
    const struct noise_model *model = c->model;
    double spread = c->ignores_speed ? OWN_SPREAD : SPEED_SPREAD;
    /* Of the smaller weight, so that the limit is one ratio in both directions. */
    double weight = MIN(c->parts[BASE]->weight, c->parts[NEW]->weight);
    double variance = c->measure == BY_WEIGHT ? square(spread * weight) : 0;
    if (!c->is_exact) {
        double own = square(OWN_SPREAD) * size_factor(share_of(c, side));
        /* A change of speed cancels out of a share, unless the function has a phase to itself. */
        if (!c->ignores_speed && model->runs[side] == 1)
            own += square(SPEED_SPREAD) * variance_among_phases(c, side, sample_weight);
        variance += share_to_measure(c, side, own);
    }
    return variance / model->runs[side];
}

/* A few runs estimate a variance too roughly to show anything, so the assumed one makes up the
 * missing degrees of freedom. It never lowers the estimate. */
static struct variance moderate(struct variance measured, double assumed)
{
    if (measured.freedom >= MIN_FREEDOM)
        return measured;
    double trust = measured.freedom / MIN_FREEDOM;
    return (struct variance){ MAX(measured.value, trust * measured.value + (1 - trust) * assumed),
                              MIN_FREEDOM };
}

struct variance variance_of_side(const struct contrast *c, int side)
{
    double assumed = assumed_variance(c, side, 0);
    if (c->model->runs[side] == 1)
        return (struct variance){ assumed, INFINITY };
    return moderate(variance_between_runs(c, side), assumed);
}

static struct variance measured_variance(const struct contrast *c, const double *sample_weights,
                                         double sampling)
{
    struct variance measured = c->model->is_paired ? variance_between_pairs(c)
                                                   : variance_add(variance_between_runs(c, BASE),
                                                                  variance_between_runs(c, NEW));
    return moderate(measured, sampling + assumed_variance(c, BASE, sample_weights[BASE]) +
                                  assumed_variance(c, NEW, sample_weights[NEW]));
}

static struct variance unmeasured_variance(const struct contrast *c, const double *sample_weights,
                                           double sampling)
{
    const struct noise_model *model = c->model;
    struct variance sum = { sampling, INFINITY };
    for (int side = 0; side < SIDES; side++)
        sum.value += assumed_variance(c, side, sample_weights[side]);
    for (int side = 0; side < SIDES; side++) {
        if (model->runs[side] > 1) {
            /* The other side's single run varies as much as each of these. */
            struct variance measured = variance_between_runs(c, side);
            measured.value *= 1 + model->runs[side];
            return moderate((struct variance){ MAX(measured.value, sum.value), measured.freedom },
                            sum.value);
        }
    }
    if (c->is_exact)
        return sum;
    /* The scatter comes from one pair of runs, so it is only a rough estimate. */
    struct variance scatter = { 0, MIN_FREEDOM };
    for (int side = 0; side < SIDES; side++)
        scatter.value +=
            share_to_measure(c, side, model->scatter / SIDES * size_factor(share_of(c, side)));
    sum = variance_add(sum, scatter);
    for (int side = 0; side < SIDES; side++) {
        if (!model->is_window[side])
            continue;
        struct variance bursts = variance_of_bursts(c, side, sample_weights[side]);
        bursts.value = share_to_measure(c, side, bursts.value);
        sum = variance_add(sum, bursts);
    }
    return sum;
}

/* Runs with a few samples each can agree by chance, while sampling still explains their difference.
 */
static bool has_few_samples(const struct contrast *c, const double *sample_weights)
{
    for (int side = 0; side < SIDES; side++) {
        double batches = MIN(c->model->runs[side], (uint32_t)MAX_BATCHES);
        double weight = c->parts[side]->weight, rest = c->model->whole[side].weight - weight;
        if ((c->measure == BY_SHARE ? MIN(weight, rest) : weight) <
            MIN_SAMPLES_OF_BATCH * batches * sample_weights[side])
            return true;
    }
    return false;
}

struct variation variation_of_difference(const struct contrast *c)
{
    struct variation variation = { 0 };
    double sample_weights[SIDES] = { 0 }, sampling = 0;
    if (!c->is_exact) {
        contrast_sample_weights(c, sample_weights);
        sampling = sampling_variance(c, sample_weights);
        variation.floor = has_few_samples(c, sample_weights) ? sampling : 0;
    }
    if (noise_is_measured(c->model))
        variation.all = measured_variance(c, sample_weights, sampling);
    else
        variation.all = unmeasured_variance(c, sample_weights, sampling);
    return variation;
}
