#include "core/query/diff/noise.h"

#include "core/base/vec.h"

#include <math.h>

/* The chance of any false alarm in one comparison. Shares add up to 1, so giving each function its
 * share of that, to the power of 1.5, keeps within it however many there are. Small ones are the
 * least steady. */
static const double FALSE_ALARMS = 0.04;
/* A sample is in the totals of all its callers, so totals get a smaller part. */
static const double PART_OF_TOTALS = 0.1;
/* Standard deviations from run to run, which one run cannot show: of a function's cost against
 * that of the code around it, and of the machine's speed from one phase to another. */
static const double OWN_SPREAD = 0.02, SPEED_SPREAD = 0.07;
/* A small function's cost swings more, with where its code and data happen to lie. */
static const double SMALL_SPREAD = 0.25, MOST_SMALL_SPREAD = 0.002;
/* However many samples agree, neighbours on a machine move a function's cost by this much. */
static const double LEAST_CHANGE = 0.15;
/* So few slices may understate the jitter. */
static const double JITTER_MARGIN = 1.5;
/* By weight, up to this much of what all functions gained or lost together is the machine's. */
static const double MOST_DRIFT = 0.35;
/* Up to this share of the whole, interrupts and page faults come and go with the machine's load. */
static const double MOST_INTRUSION = 0.04;
/* One pair of runs gives only a rough idea of the scatter. */
static const double SCATTER_MARGIN = 2, MOST_SCATTER = 0.03;

enum { SLICES_A_PHASE = 2 };

void evidence_add(struct evidence *sum, const struct evidence *more)
{
    sum->weight += more->weight;
    sum->squares += more->squares;
    sum->queued += more->queued;
    sum->intruded += more->intruded;
    sum->samples += more->samples;
    for (size_t i = 0; i < TIME_SLICES; i++)
        sum->slices[i] += more->slices[i];
}

const char *verdict_name(enum verdict verdict)
{
    return (const char *[]){ "same", "grew", "shrank", "unclear", "unknown" }[verdict];
}

static double square(double x)
{
    return x * x;
}

/* The distance from its mean that a normal variable passes, either way, with this chance. */
static double normal_limit(double chance)
{
    double z = sqrt(-2 * log(chance));
    for (int step = 0; step < 3; step++) {
        double tail = erfc(z / M_SQRT2);
        z += log(tail / chance) * tail / (M_2_SQRTPI / M_SQRT2 * exp(-z * z / 2));
    }
    return z;
}

/* Poisson's, for one count. */
static double deviance(double seen, double expected)
{
    return 2 * ((seen > 0 ? seen * log(seen / expected) : 0) - seen + expected);
}

/* What one sample weighs, counting each by its weight. */
static double grain_of(double weight, double squares, double otherwise)
{
    return weight > 0 && squares > 0 ? squares / weight : otherwise;
}

/* Each side's grain for a part. A few light samples do not prove that the next will be light, so
 * it is never less than that of the whole. Heavy ones that one side had, the other may have missed.
 */
static void find_grains(const struct noise_model *model, const struct evidence *const *parts,
                        double *grains)
{
    double coarser = 1, finest[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct evidence *part = parts[side], *whole = &model->whole[side];
        double share = part->weight / whole->weight;
        grains[side] = grain_of(whole->weight, whole->squares, 1);
        double own = grain_of(part->weight, part->squares, grains[side]);
        double rest = share < 1 - 1e-9 ? grain_of(whole->weight - part->weight,
                                                  whole->squares - part->squares, own)
                                       : own;
        /* The more of the whole a part is, the more its share hangs on the samples of the rest. */
        double mixed = model->measure == BY_SHARE ? (1 - share) * own + share * rest : own;
        finest[side] = MIN(own, rest);
        coarser = MAX(coarser, mixed / finest[side]);
    }
    for (int side = 0; side < SIDES; side++)
        grains[side] = MAX(grains[side], finest[side] * coarser);
}

/* The variance that sampling gives the delta. It is the one that makes the delta as unlikely as a
 * likelihood ratio finds it, which holds for few samples and unequal sides where the usual formula
 * does not. */
static double sampling_variance(const struct noise_model *model, const struct change *change,
                                const double *grains)
{
    bool by_share = model->measure == BY_SHARE;
    double counts[SIDES], pooled = 0; /* the samples that a value of 1 stands for */
    for (int side = 0; side < SIDES; side++) {
        counts[side] = (by_share ? model->whole[side].weight : 1) / grains[side];
        pooled += change->value[side] * counts[side];
    }
    pooled /= counts[BASE] + counts[NEW];
    double surprise = 0;
    for (int side = 0; side < SIDES; side++) {
        surprise += counts[side] * deviance(change->value[side], pooled);
        if (by_share && pooled < 1)
            surprise += counts[side] * deviance(1 - change->value[side], 1 - pooled);
    }
    if (surprise > 1e-3)
        return square(change->delta) / surprise;
    return pooled * (by_share ? MAX(1 - pooled, 0) : 1) * (1 / counts[BASE] + 1 / counts[NEW]);
}

/* How a part's share of one side moves over time, beyond what sampling explains. */
struct unevenness {
    double overall; /* the variance of the share among slices */
    double jitter;  /* the variance that its jumps from slice to slice give the mean */
};

static struct unevenness unevenness_of(const struct evidence *part, const struct evidence *whole,
                                       double grain)
{
    double share = part->weight / whole->weight, spread = 0, jumps = 0, before = 0;
    int used = 0, phases = 0;
    for (size_t i = 0; i < TIME_SLICES; i++) {
        if (whole->slices[i] <= 0)
            continue;
        double surplus = (part->slices[i] - share * whole->slices[i]) / whole->weight;
        jumps += used++ ? square(surplus - before) : 0;
        before = surplus;
    }
    for (size_t first = 0; first < TIME_SLICES; first += SLICES_A_PHASE) {
        double own = 0, all = 0;
        for (size_t i = first; i < first + SLICES_A_PHASE; i++) {
            own += part->slices[i];
            all += whole->slices[i];
        }
        phases += all > 0;
        spread += all > 0 ? square(own / all - share) * all / whole->weight : 0;
    }
    if (used < 2)
        return (struct unevenness){ 0 };
    double sampling = share * MAX(1 - share, 0) * grain / whole->weight;
    return (struct unevenness){ MAX(spread - (phases - 1) * sampling, 0),
                                MAX(jumps * used / (2 * (used - 1)) - sampling, 0) };
}

/* The variance that one side's value would have from run to run with endless samples. */
static double run_variance(const struct noise_model *model, int side, const struct evidence *part,
                           double grain)
{
    const struct evidence *whole = &model->whole[side];
    bool by_share = model->measure == BY_SHARE;
    double share = part->weight / whole->weight;
    struct unevenness uneven = unevenness_of(part, whole, grain);
    double variance = square(OWN_SPREAD * share) * (by_share ? 2 * square(1 - share) : 4);
    variance += model->scatter / SIDES * pow(share * MAX(1 - share, 0), 1.5);
    if (model->follows_speed)
        variance += square(SPEED_SPREAD) * uneven.overall +
                    square(MIN(SMALL_SPREAD * share, MOST_SMALL_SPREAD));
    if (model->is_excerpt[side])
        variance += JITTER_MARGIN * uneven.jitter;
    return variance * (by_share ? 1 : square(whole->weight));
}

/* The part of a delta in weight that the machine's speed may account for. */
static double drift_allowance(const struct noise_model *model, const struct change *change)
{
    if (model->measure == BY_SHARE || !model->follows_speed)
        return 0;
    double ratio = model->typical_ratio * model->whole[NEW].weight / model->whole[BASE].weight;
    if ((ratio > 1) != (change->delta > 0))
        return 0;
    return MIN(MAX(ratio, 1 / ratio) - 1, MOST_DRIFT) *
           MIN(change->value[BASE], change->value[NEW]);
}

/* The delta as it would be without the waits for a CPU, and perhaps without the intrusions. */
static double delta_without(const struct noise_model *model, const struct evidence *const *parts,
                            bool intrusions)
{
    double values[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const struct evidence *part = parts[side], *whole = &model->whole[side];
        double rest = whole->weight - whole->queued - (intrusions ? whole->intruded : 0);
        values[side] = part->weight - part->queued - (intrusions ? part->intruded : 0);
        if (model->measure == BY_SHARE)
            values[side] = rest > 1e-9 * whole->weight ? values[side] / rest : 0;
    }
    return values[NEW] - values[BASE];
}

/* The part of a delta that comes from what else the machine was doing. */
static double load_allowance(const struct noise_model *model, const struct evidence *const *parts,
                             double delta)
{
    double sign = delta > 0 ? 1 : -1, unqueued = delta_without(model, parts, false);
    double whole =
        model->measure == BY_SHARE ? 1 : MAX(model->whole[BASE].weight, model->whole[NEW].weight);
    double intruded = sign * (unqueued - delta_without(model, parts, true));
    return MAX(sign * (delta - unqueued) + MIN(intruded, MOST_INTRUSION * whole), 0);
}

struct change noise_judge(const struct noise_model *model, const struct evidence *base,
                          const struct evidence *new, enum extent extent)
{
    const struct evidence *parts[SIDES] = { base, new };
    struct change change = { 0 };
    double mean_share = 0, grains[SIDES];
    for (int side = 0; side < SIDES; side++) {
        double share = MIN(parts[side]->weight / model->whole[side].weight, 1);
        change.value[side] = model->measure == BY_SHARE ? share : parts[side]->weight;
        mean_share += share / SIDES;
    }
    change.delta = change.value[NEW] - change.value[BASE];
    /* Sums in another order round in another way. */
    if (fabs(change.delta) <= 1e-12 * change.value[BASE])
        change.delta = 0;
    if (!model->is_known || mean_share <= 0) {
        change.verdict = change.delta == 0 ? VERDICT_SAME : VERDICT_UNKNOWN;
        return change;
    }
    find_grains(model, parts, grains);
    double variance = sampling_variance(model, &change, grains);
    for (int side = 0; side < SIDES; side++)
        variance += run_variance(model, side, parts[side], grains[side]);
    /* A share near 1 tells of the small rest. */
    bool by_share = model->measure == BY_SHARE;
    double size = by_share ? MAX(MIN(mean_share, 1 - mean_share), 1e-9) : mean_share;
    double chance = FALSE_ALARMS * pow(size, 1.5) * (extent == EXTENT_TOTAL ? PART_OF_TOTALS : 1);
    double least =
        LEAST_CHANGE * (by_share ? mean_share * (1 - mean_share) : MIN(base->weight, new->weight));
    change.noise = fmax(normal_limit(chance) * sqrt(variance), least) +
                   drift_allowance(model, &change) + load_allowance(model, parts, change.delta);
    if (fabs(change.delta) > change.noise)
        change.verdict = change.delta > 0 ? VERDICT_GREW : VERDICT_SHRANK;
    return change;
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* A function's shares of what the program itself did, and the samples that a share of 1 has. */
struct vote {
    double shares[SIDES], counts[SIDES];
};

static bool cast_vote(struct vote *vote, const struct noise_model *model,
                      const struct evidence *const *parts)
{
    enum { ENOUGH_SAMPLES = 10 };
    double grains[SIDES];
    bool is_heard = true;
    find_grains(model, parts, grains);
    for (int side = 0; side < SIDES; side++) {
        const struct evidence *part = parts[side];
        vote->shares[side] =
            (part->weight - part->queued - part->intruded) / model->whole[side].weight;
        vote->counts[side] = model->whole[side].weight / grains[side];
        is_heard &= model->is_known ? vote->shares[side] * vote->counts[side] >= ENOUGH_SAMPLES
                                    : vote->shares[side] > 0.005;
    }
    return is_heard;
}

/* How far a function is from the usual one, squared, and how much of that sampling explains. */
struct dissent {
    double share, distance, sampling;
};

static struct dissent dissent_of(const struct vote *vote, double typical_ratio)
{
    double expected = vote->shares[BASE] * typical_ratio;
    double share = (expected + vote->shares[NEW]) / 2;
    return (struct dissent){ share, square(vote->shares[NEW] - expected),
                             share * (typical_ratio / vote->counts[BASE] + 1 / vote->counts[NEW]) };
}

static int compare_dissents(const void *left, const void *right)
{
    const struct dissent *a = left, *b = right;
    return COMPARE(a->distance / a->sampling, b->distance / b->sampling);
}

/* A busy neighbour moves many functions, where a change in the program moves one or two. Those must
 * not widen the noise that they are judged by. */
static double scatter_among(struct dissent *dissents, size_t count)
{
    enum { SUSPECTS = 2 };
    double excess = 0, shares = 0;
    qsort(dissents, count, sizeof *dissents, compare_dissents);
    for (size_t i = 0; i + SUSPECTS < count; i++) {
        excess += (dissents[i].distance - dissents[i].sampling) / sqrt(dissents[i].share);
        shares += dissents[i].share;
    }
    return excess > 0 ? MIN(SCATTER_MARGIN * excess / shares, MOST_SCATTER) : 0;
}

bool noise_fit(struct noise_model *model, const struct evidence *base, const struct evidence *new,
               size_t count)
{
    enum { ENOUGH_VOTES = 8 }; /* of fewer, too many may be those that changed */
    SCOPED(vec_release) VEC(struct vote) votes = { 0 };
    SCOPED(vec_release) VEC(double) values = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct vote vote;
        if (cast_vote(&vote, model, (const struct evidence *[]){ &base[i], &new[i] }) &&
            !(vec_push(&votes, vote) && vec_push(&values, vote.shares[NEW] / vote.shares[BASE])))
            return false;
    }
    /* Of two it is the lower, so that when either could be the one that changed, it is the one that
     * grew. */
    vec_sort(&values, compare_doubles);
    model->typical_ratio = values.count ? values.items[(values.count - 1) / 2] : 1;
    if (votes.count < ENOUGH_VOTES)
        return true;
    SCOPED(free_pointer) struct dissent *dissents = calloc(votes.count, sizeof *dissents);
    if (!dissents)
        return false;
    for (size_t i = 0; i < votes.count; i++)
        dissents[i] = dissent_of(&votes.items[i], model->typical_ratio);
    model->scatter = scatter_among(dissents, votes.count);
    return true;
}
