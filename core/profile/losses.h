/* Lost samples, and the event by which they and CPU time are measured. */
#pragma once

#include "core/profile/profile.h"

/* The first event whose samples stand for CPU time: a clock, or cycles at a frequency. */
struct timer {
    const char *name; /* NULL if there is none */
    bool is_clock;
    double samples;
    double period_ns, sampled_ns; /* for cycles, by the frequency that was asked for */
};

struct timer profile_timer(const struct profile *profile);

/* Returns the earliest time at which the loss may have happened. */
static inline int64_t loss_start(const struct loss *loss)
{
    return loss->time - MIN(MAX(loss->duration, 0), MAX(loss->time, 0));
}

/* The one count that every command and view shows. */
int64_t profile_lost_samples(const struct profile *profile);
/* The timer's part of them, estimated from its share of the samples if the kernel did not say. */
double profile_lost_timer_samples(const struct profile *profile, const struct timer *timer);

/* Timers of whole CPUs also lose the samples of other programs, which would have been thrown away.
 * This lowers the lost samples, and the throttled time, to what the target's CPU time leaves room
 * for. Call it once the profile is finished; a second call changes nothing. */
void profile_discount_foreign_losses(struct profile *profile);
