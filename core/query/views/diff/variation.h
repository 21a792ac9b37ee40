/* Estimates how much the difference between two sides would vary if nothing had changed. */
#pragma once

#include "core/query/views/diff/noise_model.h"
#include "core/query/views/diff/statistics.h"

/* Some rows of each side, measured as shares of their side or as weights. */
struct contrast {
    const struct noise_model *model;
    const struct sample_sums *parts[SIDES];
    enum measure measure;
    bool is_exact;      /* the weights were counted, not sampled, and are no part of the whole */
    bool ignores_speed; /* even if the model's event depends on it */
};

struct variation {
    struct variance all;
    double floor; /* a variance that is known exactly, and that `all` may understate */
};

double contrast_value(const struct contrast *contrast, int side);
/* Sets, for each side, the weight of a typical sample of the part. */
void contrast_sample_weights(const struct contrast *contrast, double weights[SIDES]);

/* Of the new value minus the base's. It has at least MIN_FREEDOM degrees of freedom. */
struct variation variation_of_difference(const struct contrast *contrast);
/* Of one side's value, which must be exact. */
struct variance variance_of_side(const struct contrast *contrast, int side);
