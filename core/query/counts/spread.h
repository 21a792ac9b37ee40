/* The mean of repeated measurements, and how far to trust it. */
#pragma once

#include <math.h>
#include <stddef.h>

/* Zero-initialised means none yet. */
struct spread {
    size_t count;
    double mean, squared_deviations;
};

/* Welford's update, which stays exact for large counts that differ little. */
static inline void spread_add(struct spread *spread, double value)
{
    double step = value - spread->mean;
    spread->mean += step / (double)++spread->count;
    spread->squared_deviations += step * (value - spread->mean);
}

/* The standard error of the mean, which is what perf prints after +-. */
static inline double spread_error(const struct spread *spread)
{
    double count = (double)spread->count;
    return count > 1 ? sqrt(spread->squared_deviations / (count - 1) / count) : 0;
}

static inline double spread_percent(const struct spread *spread)
{
    return spread->mean > 0 ? 100 * spread_error(spread) / spread->mean : 0;
}
