/* The parameters that all tests in one comparison share. */
#pragma once

#include "core/query/views/diff/sample_sums.h"
#include "core/query/views/diff/side_index.h"

enum measure { BY_SHARE, BY_WEIGHT };
enum extent { EXTENT_SELF, EXTENT_TOTAL, EXTENTS };

/* A single run cannot show how runs vary, so these relative standard deviations are assumed: of the
 * machine's speed, and of a function's cost beside the others'. */
#define SPEED_SPREAD 0.07
#define OWN_SPREAD 0.01

struct noise_model {
    enum measure measure;
    struct sample_sums whole[SIDES]; /* each has some weight */
    uint32_t runs[SIDES];            /* at least 1 */
    double seconds[SIDES];           /* of a window, or 0 */
    double lost[SIDES];              /* the share of the samples that were lost */
    bool is_window[SIDES];           /* part of a longer run */
    bool is_paired;                  /* the sides' runs took turns */
    bool is_known;                   /* both sides count their samples */
    bool depends_on_speed;           /* a slower machine has more weight, as with any clock */
    /* The chance of a false alarm that one of these is allowed, divided by its share. */
    double chance_per_share[EXTENTS];

    /* Set by noise_fit. */
    double median_ratio; /* new share / base share, of a function that did not change */
    /* The variance among functions beyond what sampling explains, divided by (p(1-p))^1.5. */
    double scatter;
};

/* Whether the noise comes from the variation between runs, and is not assumed. */
static inline bool noise_is_measured(const struct noise_model *model)
{
    return model->runs[BASE] > 1 && model->runs[NEW] > 1;
}

/* A whole side, in the model's measure. */
static inline double whole_value(const struct noise_model *model, int side)
{
    return model->measure == BY_SHARE ? 1 : model->whole[side].weight;
}

static inline size_t batch_of_run(size_t index, size_t runs)
{
    return runs <= MAX_BATCHES ? index : index * MAX_BATCHES / runs;
}
