/* Tells a change from the noise of sampling and of running twice. docs/comparing.md has the method.
 * It knows only sums of rows, so it judges a function, a call path or anything else alike. */
#pragma once

#include "core/base/macros.h"

enum side_index { BASE, NEW, SIDES };
enum measure { BY_SHARE, BY_WEIGHT };
enum { TIME_SLICES = 16 };

/* What some rows of one side add up to, in the comparison's unit. Zero-initialised means none. */
struct evidence {
    double weight;
    double squares;  /* of each sample's weight */
    double queued;   /* the part of the weight spent waiting for a CPU */
    double intruded; /* the part spent in interrupts, page faults and switching tasks */
    int64_t samples;
    float slices[TIME_SLICES]; /* the weight over time; all 0 if rows have no times */
};

void evidence_add(struct evidence *sum, const struct evidence *more);

/* What is common to all judgements of one comparison. */
struct noise_model {
    enum measure measure;
    struct evidence whole[SIDES]; /* each has some weight */
    bool is_known;                /* both sides count their samples */
    bool follows_speed;           /* a slower machine gives more weight, as with any clock */
    bool is_excerpt[SIDES];       /* a stretch of something longer, and not one whole run */

    /* Set by noise_fit. */
    double typical_ratio; /* the usual function's new share over its base share */
    /* How much more than sampling the functions disagree: a variance, over (p(1-p))^1.5. */
    double scatter;
};

/* Learns from the selves of all functions how alike the two runs were. False when memory runs out.
 */
bool noise_fit(struct noise_model *model, const struct evidence *base, const struct evidence *new,
               size_t count) MUST_CHECK;

enum verdict {
    VERDICT_SAME, /* within the noise */
    VERDICT_GREW,
    VERDICT_SHRANK,
    VERDICT_UNCLEAR, /* beyond the noise, but there is a doubt: see changes.h */
    VERDICT_UNKNOWN, /* it differs, and the noise is not known */
};

/* The numbers are shares from 0 to 1, or weights, as the model's measure says. */
struct change {
    double value[SIDES];
    double delta; /* new less base */
    double noise; /* the largest delta that would be no change; 0 if that is not known */
    enum verdict verdict;
};

enum extent { EXTENT_SELF, EXTENT_TOTAL };

/* It allows for all the others that are judged beside it, however many. Never VERDICT_UNCLEAR. */
struct change noise_judge(const struct noise_model *model, const struct evidence *base,
                          const struct evidence *new, enum extent extent);

static inline bool is_change(enum verdict verdict)
{
    return verdict == VERDICT_GREW || verdict == VERDICT_SHRANK;
}

/* "same", "grew", "shrank", "unclear" or "unknown". */
const char *verdict_name(enum verdict verdict);
