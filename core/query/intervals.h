/* A profile's thread states as whole intervals, thread by thread. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

/* Fails with EINVAL, and says how to record them, if the profile has no thread states. */
bool schedule_require(const struct profile *profile, struct error *err) MUST_CHECK;

/* The rows of one tid, in the order of time. A hole between two means that the tid was reused. */
struct state_lane {
    uint32_t tid;
    const uint32_t *rows; /* of thread_states */
    size_t count;
};

/* Zero-initialised means empty. The lanes are in the order of their first rows. */
struct state_lanes {
    VEC(struct state_lane) all;
    u32_vec rows;
};

/* Fills an empty one. False when memory runs out. */
bool state_lanes_build(struct state_lanes *lanes, const struct profile *profile) MUST_CHECK;
void state_lanes_free(struct state_lanes *lanes);

/* Takes the next interval off the front of a copy of a lane, or gives false at its end. Rows of one
 * kind that touch are joined, unless they run on different CPUs. The interval has the thread of its
 * last piece, and the first stack that any piece has. */
bool state_lane_next(struct state_lane *rest, const struct profile *profile,
                     struct thread_state *interval);

static inline int64_t interval_end(const struct thread_state *interval)
{
    return interval->time + interval->duration;
}
