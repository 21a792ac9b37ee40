/* Distinguishes a real change from sampling noise and run-to-run variation.
 * docs/reference/comparing.md describes the method. It works only on sums of rows, so it applies
 * equally to a function, a line and a call path. */
#pragma once

#include "core/query/views/diff/noise_model.h"

/* The chance that an interval misses the true value, and the rate of false discoveries among the
 * functions' self values, and among their totals. */
#define FALSE_ALARM_CHANCE 0.001

enum verdict {
    VERDICT_SAME, /* within the noise */
    VERDICT_GREW,
    VERDICT_SHRANK,
    VERDICT_UNCLEAR, /* beyond the noise, but with a warning: see warnings.h */
    VERDICT_UNKNOWN, /* it differs, and the noise is not known */
};

/* The numbers are shares from 0 to 1, or weights, as the model's measure says. */
struct change {
    double value[SIDES];
    double delta; /* new minus base */
    double noise; /* the largest delta that counts as no change; 0 if unknown */
    enum verdict verdict;
};

/* None of these returns VERDICT_UNCLEAR. */

/* Tests one of the many parts of the whole. */
struct change noise_compare(const struct noise_model *model, const struct sample_sums *base,
                            const struct sample_sums *new, enum extent extent);
/* Tests the sides' whole weights. */
struct change noise_compare_wholes(const struct noise_model *model);

/* Something that was measured for each run, such as its CPU time. */
struct measurement {
    struct sample_sums sums[SIDES]; /* only the weights and batches are set */
    bool depends_on_speed;
};

/* Also sets half the width of the confidence interval of each side's mean. */
struct change noise_compare_measurement(const struct noise_model *model,
                                        const struct measurement *measurement,
                                        double margins[SIDES]);

static inline bool is_change(enum verdict verdict)
{
    return verdict == VERDICT_GREW || verdict == VERDICT_SHRANK;
}

/* Returns "same", "grew", "shrank", "unclear" or "unknown". */
const char *verdict_name(enum verdict verdict);
