#include "core/query/views/diff/statistics.h"

#include <math.h>

struct variance variance_add(struct variance a, struct variance b)
{
    double sum = a.value + b.value;
    if (sum <= 0)
        return (struct variance){ 0, a.freedom + b.freedom };
    return (struct variance){ sum, 1 / (square(a.value / sum) / a.freedom +
                                        square(b.value / sum) / b.freedom) };
}

struct variance variance_of_sum(const double *deviations, size_t count)
{
    double squares = 0, freedom = (double)count - 1;
    for (size_t i = 0; i < count; i++)
        squares += square(deviations[i]);
    return (struct variance){ squares * (double)count / freedom, freedom };
}

struct variance variance_of_ordered_sum(const double *deviations, size_t count)
{
    double squares = 0, steps = (double)count - 1;
    for (size_t i = 1; i < count; i++)
        squares += square(deviations[i] - deviations[i - 1]);
    return (struct variance){ squares * (double)count / (2 * steps),
                              2 * square(steps) / (3 * steps - 1) };
}

/* Newton's method on the logarithm of the tail. */
static double normal_limit(double chance)
{
    double z = sqrt(-2 * log(chance));
    for (int step = 0; step < 3; step++) {
        double tail = erfc(z / M_SQRT2);
        z += log(tail / chance) * tail / (M_2_SQRTPI / M_SQRT2 * exp(-z * z / 2));
    }
    return z;
}

double deviation_limit(struct variance variance, double chance)
{
    double z = normal_limit(chance), freedom = variance.freedom;
    if (freedom > 1e6)
        return z * sqrt(variance.value);
    /* A normalizing transformation of t, inverted. */
    double t_squared = freedom * expm1(square(z) * (freedom - 1.5) / square(freedom - 1));
    return sqrt(t_squared * variance.value);
}

double poisson_deviance(double seen, double expected)
{
    return 2 * ((seen > 0 ? seen * log(seen / expected) : 0) - seen + expected);
}
