/* How the time of a profile's threads divides, and how much of it has no stack. */
#pragma once

#include "core/profile/profile.h"

enum { THREAD_STATE_KINDS = THREAD_UNKNOWN + 1 };

/* Adds the nanoseconds of all threads but the idle task, by enum thread_state_kind. */
void sum_thread_states(const struct profile *profile, double by_kind[THREAD_STATE_KINDS]);

/* In nanoseconds. They come from stacks, so the rows may be totals with no time or thread. */
struct unseen_time {
    double whole, running, waiting; /* the whole has the gaps too */
    double unseen_running, unseen_waiting, gaps;
};

/* Without wall-time, only the whole and the gaps are known, from thread states. False when memory
 * runs out. */
bool unseen_time_measure(struct unseen_time *result, const struct profile *profile) MUST_CHECK;
