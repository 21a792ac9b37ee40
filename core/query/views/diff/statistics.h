/* Textbook statistics for comparisons. */
#pragma once

#include <stddef.h>

/* An estimated variance and its degrees of freedom, which are INFINITY if it is known exactly. */
struct variance {
    double value, freedom;
};

static inline double square(double x)
{
    return x * x;
}

/* The variance of a sum of independent estimates, by Welch and Satterthwaite. */
struct variance variance_add(struct variance a, struct variance b);
/* The variance of a sum of two or more independent terms, given how each deviates from its mean. */
struct variance variance_of_sum(const double *deviations, size_t count);
/* The same from successive differences (von Neumann), which a trend does not inflate. */
struct variance variance_of_ordered_sum(const double *deviations, size_t count);

/* Returns the deviation that is exceeded, in either direction, with this probability. It follows
 * Student's t, within 1% if there are at least MIN_FREEDOM degrees of freedom. */
enum { MIN_FREEDOM = 8 };
double deviation_limit(struct variance variance, double chance);

double poisson_deviance(double seen, double expected);
