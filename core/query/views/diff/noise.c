#include "core/query/views/diff/noise.h"

#include "core/base/vec.h"

#include <math.h>

/* The probability of any false positive in one comparison. Each function gets this times its share
 * to the power of 1.5. Shares add up to 1, so the sum stays within it for any number of functions.
 * The exponent is stricter with small functions, which vary the most. */
static const double FALSE_POSITIVE_RATE = 0.04;
/* A sample counts in the totals of all its callers, so totals get a smaller part of that rate. */
static const double PART_OF_TOTALS = 0.1;
/* Standard deviations from run to run, which a single run cannot measure: of a function's cost
 * relative to the code around it, and of the machine's speed between phases of the run. */
static const double OWN_SPREAD = 0.02, SPEED_SPREAD = 0.07;
/* A small function's cost varies more, with the placement of its code and data in memory. */
static const double SMALL_SPREAD = 0.25, MAX_SMALL_SPREAD = 0.002;
/* Other load on the machine changes a function's cost by this much, however many samples there
 * are. */
static const double MIN_CHANGE = 0.15;
/* With so few bins, the jitter may be underestimated. */
static const double JITTER_MARGIN = 1.5;
/* When comparing by weight, a change in all functions together is attributed to the machine, up to
 * this fraction. */
static const double MAX_DRIFT = 0.35;
/* Interrupts and page faults vary with the machine's load, by up to this share of the total. */
static const double MAX_INTERFERENCE = 0.04;
/* One pair of runs gives only a rough estimate of the scatter. */
static const double SCATTER_MARGIN = 2, MAX_SCATTER = 0.03;

enum { BINS_PER_PHASE = 2 };

void sample_sums_add(struct sample_sums *sum, const struct sample_sums *more)
{
    sum->weight += more->weight;
    sum->squares += more->squares;
    sum->queued += more->queued;
    sum->interference += more->interference;
    sum->samples += more->samples;
    for (size_t i = 0; i < TIME_BINS; i++)
        sum->bins[i] += more->bins[i];
}

const char *verdict_name(enum verdict verdict)
{
    return (const char *[]){ "same", "grew", "shrank", "unclear", "unknown" }[verdict];
}

static double square(double x)
{
    return x * x;
}

/* Returns the two-sided z-score for this probability. */
static double normal_limit(double chance)
{
    double z = sqrt(-2 * log(chance));
    for (int step = 0; step < 3; step++) {
        double tail = erfc(z / M_SQRT2);
        z += log(tail / chance) * tail / (M_2_SQRTPI / M_SQRT2 * exp(-z * z / 2));
    }
    return z;
}

/* The Poisson deviance of one count. */
static double deviance(double seen, double expected)
{
    return 2 * ((seen > 0 ? seen * log(seen / expected) : 0) - seen + expected);
}

/* The mean weight of a sample, where each sample is weighted by its own weight. */
static double mean_sample_weight(double weight, double squares, double fallback)
{
    return weight > 0 && squares > 0 ? squares / weight : fallback;
}

/* Estimates the weight of one sample of a part, on each side. It is never less than the mean of the
 * whole side, because a few light samples do not prove that the next will be light. If one side has
 * heavy samples, the other may have missed them, so both estimates are raised. */
static void find_sample_weights(const struct noise_model *model,
                                const struct sample_sums *const *parts, double *sample_weights)
{
    double coarser = 1, finest[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct sample_sums *part = parts[side], *whole = &model->whole[side];
        double share = part->weight / whole->weight;
        sample_weights[side] = mean_sample_weight(whole->weight, whole->squares, 1);
        double own = mean_sample_weight(part->weight, part->squares, sample_weights[side]);
        double rest = share < 1 - 1e-9 ? mean_sample_weight(whole->weight - part->weight,
                                                            whole->squares - part->squares, own)
                                       : own;
        /* The larger a part is, the more its share depends on the samples of the rest. */
        double mixed = model->measure == BY_SHARE ? (1 - share) * own + share * rest : own;
        finest[side] = MIN(own, rest);
        coarser = MAX(coarser, mixed / finest[side]);
    }
    for (int side = 0; side < SIDES; side++)
        sample_weights[side] = MAX(sample_weights[side], finest[side] * coarser);
}

/* Returns the variance of the delta due to sampling. It is chosen so that the delta is as unlikely
 * as a likelihood ratio test finds it. Unlike the usual formula, this is valid for few samples and
 * for sides of unequal size. */
static double sampling_variance(const struct noise_model *model, const struct change *change,
                                const double *sample_weights)
{
    bool by_share = model->measure == BY_SHARE;
    double counts[SIDES], pooled = 0; /* the number of samples in a value of 1 */
    for (int side = 0; side < SIDES; side++) {
        counts[side] = (by_share ? model->whole[side].weight : 1) / sample_weights[side];
        pooled += change->value[side] * counts[side];
    }
    pooled /= counts[BASE] + counts[NEW];
    double total_deviance = 0;
    for (int side = 0; side < SIDES; side++) {
        total_deviance += counts[side] * deviance(change->value[side], pooled);
        if (by_share && pooled < 1)
            total_deviance += counts[side] * deviance(1 - change->value[side], 1 - pooled);
    }
    if (total_deviance > 1e-3)
        return square(change->delta) / total_deviance;
    return pooled * (by_share ? MAX(1 - pooled, 0) : 1) * (1 / counts[BASE] + 1 / counts[NEW]);
}

/* How a part's share of one side varies over time, beyond what sampling explains. */
struct unevenness {
    double overall; /* the variance of the share among time bins */
    double jitter;  /* the variance of the mean due to jumps from bin to bin */
};

static struct unevenness unevenness_of(const struct sample_sums *part,
                                       const struct sample_sums *whole, double sample_weight)
{
    double share = part->weight / whole->weight, spread = 0, jumps = 0, before = 0;
    int used = 0, phases = 0;
    for (size_t i = 0; i < TIME_BINS; i++) {
        if (whole->bins[i] <= 0)
            continue;
        double surplus = (part->bins[i] - share * whole->bins[i]) / whole->weight;
        jumps += used++ ? square(surplus - before) : 0;
        before = surplus;
    }
    for (size_t first = 0; first < TIME_BINS; first += BINS_PER_PHASE) {
        double own = 0, all = 0;
        for (size_t i = first; i < first + BINS_PER_PHASE; i++) {
            own += part->bins[i];
            all += whole->bins[i];
        }
        phases += all > 0;
        spread += all > 0 ? square(own / all - share) * all / whole->weight : 0;
    }
    if (used < 2)
        return (struct unevenness){ 0 };
    double sampling = share * MAX(1 - share, 0) * sample_weight / whole->weight;
    return (struct unevenness){ MAX(spread - (phases - 1) * sampling, 0),
                                MAX(jumps * used / (2 * (used - 1)) - sampling, 0) };
}

/* Returns the variance from run to run that one side's value would have with unlimited samples. */
static double run_variance(const struct noise_model *model, int side,
                           const struct sample_sums *part, double sample_weight)
{
    const struct sample_sums *whole = &model->whole[side];
    bool by_share = model->measure == BY_SHARE;
    double share = part->weight / whole->weight;
    struct unevenness uneven = unevenness_of(part, whole, sample_weight);
    double variance = square(OWN_SPREAD * share) * (by_share ? 2 * square(1 - share) : 4);
    variance += model->scatter / SIDES * pow(share * MAX(1 - share, 0), 1.5);
    if (model->depends_on_speed)
        variance += square(SPEED_SPREAD) * uneven.overall +
                    square(MIN(SMALL_SPREAD * share, MAX_SMALL_SPREAD));
    if (model->is_partial_run[side])
        variance += JITTER_MARGIN * uneven.jitter;
    return variance * (by_share ? 1 : square(whole->weight));
}

/* The part of a delta in weight that the machine's speed may account for. */
static double drift_allowance(const struct noise_model *model, const struct change *change)
{
    if (model->measure == BY_SHARE || !model->depends_on_speed)
        return 0;
    double ratio = model->median_ratio * model->whole[NEW].weight / model->whole[BASE].weight;
    if ((ratio > 1) != (change->delta > 0))
        return 0;
    return MIN(MAX(ratio, 1 / ratio) - 1, MAX_DRIFT) * MIN(change->value[BASE], change->value[NEW]);
}

/* Returns the delta without the waits for a CPU, and optionally without the interference. */
static double delta_without(const struct noise_model *model, const struct sample_sums *const *parts,
                            bool drops_interference)
{
    double values[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct sample_sums *part = parts[side], *whole = &model->whole[side];
        double rest =
            whole->weight - whole->queued - (drops_interference ? whole->interference : 0);
        values[side] = part->weight - part->queued - (drops_interference ? part->interference : 0);
        if (model->measure == BY_SHARE)
            values[side] = rest > 1e-9 * whole->weight ? values[side] / rest : 0;
    }
    return values[NEW] - values[BASE];
}

/* The part of a delta that comes from what else the machine was doing. */
static double load_allowance(const struct noise_model *model,
                             const struct sample_sums *const *parts, double delta)
{
    double sign = delta > 0 ? 1 : -1, unqueued = delta_without(model, parts, false);
    double whole =
        model->measure == BY_SHARE ? 1 : MAX(model->whole[BASE].weight, model->whole[NEW].weight);
    double interference = sign * (unqueued - delta_without(model, parts, true));
    return MAX(sign * (delta - unqueued) + MIN(interference, MAX_INTERFERENCE * whole), 0);
}

struct change noise_compare(const struct noise_model *model, const struct sample_sums *base,
                            const struct sample_sums *new, enum extent extent)
{
    const struct sample_sums *parts[SIDES] = { base, new };
    struct change change = { 0 };
    double mean_share = 0, sample_weights[SIDES];
    for (int side = 0; side < SIDES; side++) {
        double share = MIN(parts[side]->weight / model->whole[side].weight, 1);
        change.value[side] = model->measure == BY_SHARE ? share : parts[side]->weight;
        mean_share += share / SIDES;
    }
    change.delta = change.value[NEW] - change.value[BASE];
    /* Floating-point sums in a different order round differently. */
    if (fabs(change.delta) <= 1e-12 * change.value[BASE])
        change.delta = 0;
    if (!model->is_known || mean_share <= 0) {
        change.verdict = change.delta == 0 ? VERDICT_SAME : VERDICT_UNKNOWN;
        return change;
    }
    find_sample_weights(model, parts, sample_weights);
    double variance = sampling_variance(model, &change, sample_weights);
    for (int side = 0; side < SIDES; side++)
        variance += run_variance(model, side, parts[side], sample_weights[side]);
    /* A share near 1 is only as precise as the small remainder. */
    bool by_share = model->measure == BY_SHARE;
    double size = by_share ? MAX(MIN(mean_share, 1 - mean_share), 1e-9) : mean_share;
    double chance =
        FALSE_POSITIVE_RATE * pow(size, 1.5) * (extent == EXTENT_TOTAL ? PART_OF_TOTALS : 1);
    double min_change =
        MIN_CHANGE * (by_share ? mean_share * (1 - mean_share) : MIN(base->weight, new->weight));
    change.noise = fmax(normal_limit(chance) * sqrt(variance), min_change) +
                   drift_allowance(model, &change) + load_allowance(model, parts, change.delta);
    if (fabs(change.delta) > change.noise)
        change.verdict = change.delta > 0 ? VERDICT_GREW : VERDICT_SHRANK;
    return change;
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* A function's share of each side, without queueing and interference, and the number of samples in
 * a share of 1. */
struct share_pair {
    double shares[SIDES], counts[SIDES];
};

static bool measure_shares(struct share_pair *pair, const struct noise_model *model,
                           const struct sample_sums *const *parts)
{
    enum { MIN_SAMPLES = 10 };
    double sample_weights[SIDES];
    bool has_enough = true;
    find_sample_weights(model, parts, sample_weights);
    for (int side = 0; side < SIDES; side++) {
        const struct sample_sums *part = parts[side];
        pair->shares[side] =
            (part->weight - part->queued - part->interference) / model->whole[side].weight;
        pair->counts[side] = model->whole[side].weight / sample_weights[side];
        has_enough &= model->is_known ? pair->shares[side] * pair->counts[side] >= MIN_SAMPLES
                                      : pair->shares[side] > 0.005;
    }
    return has_enough;
}

/* A function's squared distance from the median function, and how much of that sampling
 * explains. */
struct residual {
    double share, distance, sampling;
};

static struct residual residual_of(const struct share_pair *pair, double median_ratio)
{
    double expected = pair->shares[BASE] * median_ratio;
    double share = (expected + pair->shares[NEW]) / 2;
    return (struct residual){ share, square(pair->shares[NEW] - expected),
                              share * (median_ratio / pair->counts[BASE] + 1 / pair->counts[NEW]) };
}

static int compare_residuals(const void *left, const void *right)
{
    const struct residual *a = left, *b = right;
    return COMPARE(a->distance / a->sampling, b->distance / b->sampling);
}

/* Other load on the machine affects many functions, while a change in the program affects one or
 * two. The largest outliers are skipped, so that a real change does not raise its own threshold. */
static double scatter_among(struct residual *residuals, size_t count)
{
    enum { OUTLIERS = 2 };
    double excess = 0, shares = 0;
    qsort(residuals, count, sizeof *residuals, compare_residuals);
    for (size_t i = 0; i + OUTLIERS < count; i++) {
        excess += (residuals[i].distance - residuals[i].sampling) / sqrt(residuals[i].share);
        shares += residuals[i].share;
    }
    return excess > 0 ? MIN(SCATTER_MARGIN * excess / shares, MAX_SCATTER) : 0;
}

bool noise_fit(struct noise_model *model, const struct sample_sums *base,
               const struct sample_sums *new, size_t count)
{
    enum { MIN_FUNCTIONS = 8 }; /* with fewer, too many may be ones that changed */
    SCOPED(vec_release) VEC(struct share_pair) pairs = { 0 };
    SCOPED(vec_release) VEC(double) values = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct share_pair pair;
        if (!measure_shares(&pair, model, (const struct sample_sums *[]){ &base[i], &new[i] }))
            continue;
        if (!vec_push(&pairs, pair) || !vec_push(&values, pair.shares[NEW] / pair.shares[BASE]))
            return false;
    }
    /* For an even count this takes the lower median, so that if either of two functions could be
     * the one that changed, the one that grew is reported. */
    vec_sort(&values, compare_doubles);
    model->median_ratio = values.count ? values.items[(values.count - 1) / 2] : 1;
    if (pairs.count < MIN_FUNCTIONS)
        return true;
    SCOPED(free_pointer) struct residual *residuals = calloc(pairs.count, sizeof *residuals);
    if (!residuals)
        return false;
    for (size_t i = 0; i < pairs.count; i++)
        residuals[i] = residual_of(&pairs.items[i], model->median_ratio);
    model->scatter = scatter_among(residuals, pairs.count);
    return true;
}
