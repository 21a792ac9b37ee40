#include "core/query/views/diff/noise_fit.h"

#include "core/base/vec.h"
#include "core/query/views/diff/noise.h"
#include "core/query/views/diff/variation.h"

#include <math.h>

/* More than this among the functions is a change in the program, not noise. */
static const double MAX_SCATTER = 0.03;

enum {
    MIN_SAMPLES = 10,  /* of a function, on each side */
    MIN_FUNCTIONS = 8, /* for the scatter; with fewer, too many may be ones that changed */
    OUTLIERS = 2,
};

/* A function's share of each side, without queueing and interference, and the number of samples in
 * a share of 1. */
struct share_pair {
    double shares[SIDES], counts[SIDES];
};

typedef VEC(struct share_pair) share_pairs;

static bool measure_shares(struct share_pair *pair, const struct contrast *c)
{
    const struct noise_model *model = c->model;
    double sample_weights[SIDES];
    bool has_enough = true;
    contrast_sample_weights(c, sample_weights);
    for (int side = 0; side < SIDES; side++) {
        const struct sample_sums *part = c->parts[side];
        pair->shares[side] =
            (part->weight - part->queued - part->interference) / model->whole[side].weight;
        pair->counts[side] = model->whole[side].weight / sample_weights[side];
        has_enough &= model->is_known ? pair->shares[side] * pair->counts[side] >= MIN_SAMPLES
                                      : pair->shares[side] > 0.005;
    }
    return has_enough;
}

static double ratio_of(const struct share_pair *pair)
{
    return pair->shares[NEW] / pair->shares[BASE];
}

static int compare_ratios(const void *left, const void *right)
{
    return COMPARE(ratio_of(left), ratio_of(right));
}

/* The ratio of shares of a function whose weight, in a run or in a second, stayed the same. */
static double steady_ratio(const struct noise_model *model)
{
    double ratio = model->whole[BASE].weight / model->whole[NEW].weight;
    bool has_lengths = model->seconds[BASE] > 0 && model->seconds[NEW] > 0;
    return has_lengths ? ratio * model->seconds[NEW] / model->seconds[BASE] : ratio;
}

static double distance(double ratio, double other)
{
    return fabs(log(ratio / other));
}

/* Whether these functions together kept their weight, as far as a change of speed allows. */
static bool are_steady(const struct share_pair *pairs, size_t count, double steady)
{
    struct share_pair sum = { 0 };
    for (size_t i = 0; i < count; i++)
        for (int side = 0; side < SIDES; side++)
            sum.shares[side] += pairs[i].shares[side];
    struct variance speed = { SIDES * square(SPEED_SPREAD), INFINITY };
    return count && distance(ratio_of(&sum), steady) <= deviation_limit(speed, FALSE_ALARM_CHANCE);
}

/* Shares cannot tell some functions growing from all others shrinking. The unchanged ones are those
 * that kept their weight, if only the growing or only the shrinking ones did, and otherwise the
 * majority. The pairs are sorted by ratio. */
static double median_of_unchanged(const share_pairs *pairs, double steady)
{
    const struct share_pair *first = pairs->items;
    size_t count = pairs->count, shrunk = 0;
    while (shrunk < count && ratio_of(&first[shrunk]) < 1)
        shrunk++;
    bool shrunk_are_steady = are_steady(first, shrunk, steady);
    if (shrunk_are_steady != are_steady(first + shrunk, count - shrunk, steady)) {
        first += shrunk_are_steady ? 0 : shrunk;
        count = shrunk_are_steady ? shrunk : count - shrunk;
    }
    double lower = ratio_of(&first[(count - 1) / 2]), upper = ratio_of(&first[count / 2]);
    return distance(upper, steady) < distance(lower, steady) ? upper : lower;
}

/* A function's squared distance from an unchanged one, and how much of that sampling explains. */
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
static bool fit_scatter(struct noise_model *model, const share_pairs *pairs)
{
    SCOPED(free_pointer) struct residual *residuals = calloc(pairs->count, sizeof *residuals);
    if (!residuals)
        return false;
    for (size_t i = 0; i < pairs->count; i++)
        residuals[i] = residual_of(&pairs->items[i], model->median_ratio);
    qsort(residuals, pairs->count, sizeof *residuals, compare_residuals);
    double excess = 0, shares = 0;
    for (size_t i = 0; i + OUTLIERS < pairs->count; i++) {
        excess += (residuals[i].distance - residuals[i].sampling) / sqrt(residuals[i].share);
        shares += residuals[i].share;
    }
    model->scatter = excess > 0 ? MIN(excess / shares, MAX_SCATTER) : 0;
    return true;
}

bool noise_fit(struct noise_model *model, const struct sample_sums *base,
               const struct sample_sums *new, size_t count)
{
    SCOPED(vec_release) share_pairs pairs = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct contrast c = { model, { &base[i], &new[i] }, model->measure };
        struct share_pair pair;
        if (measure_shares(&pair, &c) && !vec_push(&pairs, pair))
            return false;
    }
    vec_sort(&pairs, compare_ratios);
    model->median_ratio = pairs.count ? median_of_unchanged(&pairs, steady_ratio(model)) : 1;
    return pairs.count < MIN_FUNCTIONS || noise_is_measured(model) || fit_scatter(model, &pairs);
}
