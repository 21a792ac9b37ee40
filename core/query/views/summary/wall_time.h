/* How the threads' time divides among states, and how much of it has no stack. */
#pragma once

#include "core/query/views/summary/assessment.h"

enum { THREAD_STATE_KINDS = THREAD_UNKNOWN + 1 };

/* Adds the nanoseconds of all threads but the idle task, by enum thread_state_kind. */
void sum_thread_states(const struct profile *profile, double by_kind[THREAD_STATE_KINDS]);

/* Times in nanoseconds. They are computed from stacks alone, so the rows need no time or thread. */
struct unseen_time {
    double whole, running, waiting; /* `whole` includes the gaps */
    double unseen_running, unseen_waiting, gaps;
};

/* Without a wall-time event, only `whole` and `gaps` are set, from the thread states. Returns false
 * if memory runs out. */
bool unseen_time_measure(struct unseen_time *result, const struct profile *profile) MUST_CHECK;
/* Adds the findings for wall time that has no stack. Returns false if memory runs out. */
bool assess_wall_time(struct assessment *a) MUST_CHECK;
