/* Groups a profile's thread states by thread, and joins their rows into intervals. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

/* Fails with EINVAL, and says how to record them, if the profile has no thread states. */
bool schedule_require(const struct profile *profile, struct error *err) MUST_CHECK;

/* The rows of one tid, in the order of time. A gap between two means that the tid was reused. */
struct state_sequence {
    uint32_t tid;
    const uint32_t *rows; /* of thread_states */
    size_t count;
};

/* Zero-initialised means empty. The sequences are in the order of their first rows. */
struct state_sequences {
    VEC(struct state_sequence) all;
    u32_vec rows;
};

/* Fills an empty list. Returns false if memory runs out. */
bool state_sequences_build(struct state_sequences *sequences, const struct profile *profile)
    MUST_CHECK;
void state_sequences_free(struct state_sequences *sequences);

/* Takes the next interval off the front of a copy of a sequence, or returns false at its end.
 * Adjacent rows of one kind are joined, unless they run on different CPUs. The interval has the
 * thread of its last row, and the first stack that any of its rows has. */
bool state_sequence_next(struct state_sequence *rest, const struct profile *profile,
                         struct thread_state *interval);

static inline int64_t interval_end(const struct thread_state *interval)
{
    return interval->time + interval->duration;
}

/* A thread's rows are far apart, so a loop that is at `index` asks for a later one. */
PREFETCHER void state_sequence_prefetch(const struct state_sequence *sequence, size_t index,
                                        const struct profile *profile)
{
    enum { AHEAD = 24 };
    if (index + AHEAD < sequence->count)
        __builtin_prefetch(&profile->thread_states.items[sequence->rows[index + AHEAD]]);
}
