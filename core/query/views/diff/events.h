/* Chooses the event to compare on each side. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"
#include "core/query/views/diff/noise_model.h"

/* Set `profiles` and `names`, and zero the rest. */
struct event_pair {
    const struct profile *profiles[SIDES];
    const char *names[SIDES]; /* as requested, or NULL; replaced by the chosen events' names */

    const char *unit;           /* common to both events, or NULL if there is none */
    double scales[SIDES];       /* each converts a stored weight to that unit */
    bool mixes_cycles_and_time; /* one event is cycles, and the other a CPU clock */
};

/* Fails with EINVAL if the profiles have no events that can be compared by this measure. */
bool event_pair_choose(struct event_pair *pair, enum measure measure, struct error *err) MUST_CHECK;

/* Whether the event has more weight on a slower machine. */
bool event_depends_on_speed(const struct profile *profile, const struct event *event);
/* Whether the event is known to exclude the kernel. */
bool event_lacks_kernel(const struct profile *profile, const struct event *event);
