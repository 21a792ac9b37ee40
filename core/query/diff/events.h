/* Which event of each side a comparison is about. */
#pragma once

#include "core/query/diff/comparison.h"

/* Sets the event of each side's selection, each side's scale, and the unit. */
bool comparison_choose_events(struct comparison *comparison, struct error *err) MUST_CHECK;

/* Whether a slower machine gives the event more weight, as far as its name and unit tell. */
bool event_follows_speed(const struct profile *profile, const struct event *event);
/* Whether it is the processor's cycles, under any of their names. */
bool event_counts_cycles(const struct profile *profile, const struct event *event);
/* Whether it is known to have left out the kernel. */
bool event_lacks_kernel(const struct profile *profile, const struct event *event);
