/* A track's intervals, and the mix of states that they make in each bin of the window. */
#pragma once

#include "core/query/views/timechart/tracks.h"

typedef VEC(struct thread_state) interval_list;

/* Replaces the list with the intervals in those rows of a thread's or a CPU's track, in time order.
 * A CPU's intervals do not overlap. A CPU has a gap wherever nothing runs on it while a thread that
 * last ran on it has a gap. Returns false if memory runs out. */
bool sched_track_intervals(const struct sched_tracks *tracks, const struct sched_track *track,
                           const u32_vec *rows, interval_list *intervals) MUST_CHECK;

/* Zero-initialise it. It may be filled many times. */
struct mix {
    uint32_t bins;
    VEC(double) shares;      /* of each bin's time, by bin and then kind; for a heading, the mean */
    double ns[STATE_KINDS];  /* in the window; for a heading, the sum */
    interval_list intervals; /* empty for a heading */
};

bool mix_fill(struct mix *mix, const struct sched_tracks *tracks, const struct sched_track *track,
              uint32_t bins) MUST_CHECK;
void mix_free(struct mix *mix);

static inline double mix_share(const struct mix *mix, uint32_t bin, uint32_t kind)
{
    return mix->shares.items[(size_t)bin * STATE_KINDS + kind];
}

/* Appends the label for an interval's box: the thread that ran on a CPU, the CPU that a thread ran
 * on, or the function in which it waited. The label may be empty. */
void interval_label(const struct sched_tracks *tracks, const struct sched_track *track,
                    const struct thread_state *interval, struct buffer *label);

/* By kind: running, runnable, sleeping, io, gap and other. */
extern const char *const state_names[STATE_KINDS];
