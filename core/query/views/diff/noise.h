/* Distinguishes a real change from sampling noise and run-to-run variation.
 * docs/reference/comparing.md describes the method. It works only on sums of rows, so it applies
 * equally to a function and to a call path. */
#pragma once

#include "core/base/macros.h"
#include "core/query/views/diff/side_index.h"

enum measure { BY_SHARE, BY_WEIGHT };
enum { TIME_BINS = 16 };

/* The sums of some rows of one side, in the comparison's unit. Zero-initialised means no rows. */
struct sample_sums {
    double weight;
    double squares;      /* of each sample's weight */
    double queued;       /* the part of the weight spent waiting for a CPU */
    double interference; /* the part spent in interrupts, page faults and switching tasks */
    int64_t samples;
    float bins[TIME_BINS]; /* the weight over time; all 0 if rows have no times */
};

void sample_sums_add(struct sample_sums *sum, const struct sample_sums *more);

/* The parameters that all tests in one comparison share. */
struct noise_model {
    enum measure measure;
    struct sample_sums whole[SIDES]; /* each has some weight */
    bool is_known;                   /* both sides count their samples */
    bool depends_on_speed;           /* a slower machine has more weight, as with any clock */
    bool is_partial_run[SIDES];      /* part of a longer run, and not a complete one */

    /* Set by noise_fit. */
    double median_ratio; /* the median over functions of new share / base share */
    /* The variance among functions beyond what sampling explains, divided by (p(1-p))^1.5. */
    double scatter;
};

/* Estimates from the self weights of all functions how similar the two runs were. Returns false if
 * memory runs out. */
bool noise_fit(struct noise_model *model, const struct sample_sums *base,
               const struct sample_sums *new, size_t count) MUST_CHECK;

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

enum extent { EXTENT_SELF, EXTENT_TOTAL };

/* Tests one change, correcting for any number of other tests in the same comparison. Never returns
 * VERDICT_UNCLEAR. */
struct change noise_compare(const struct noise_model *model, const struct sample_sums *base,
                            const struct sample_sums *new, enum extent extent);

static inline bool is_change(enum verdict verdict)
{
    return verdict == VERDICT_GREW || verdict == VERDICT_SHRANK;
}

/* Returns "same", "grew", "shrank", "unclear" or "unknown". */
const char *verdict_name(enum verdict verdict);
