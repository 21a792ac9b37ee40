/* What a lane holds: its intervals, and how they fill equal bins of the window. */
#pragma once

#include "core/query/timechart/lanes.h"

typedef VEC(struct thread_state) interval_list;

/* Replaces the list with the intervals in those rows of a thread's or a CPU's lane, in the order of
 * time. A CPU's do not overlap, and it has a gap wherever none runs while a thread that was last
 * on it has one. False when memory runs out. */
bool lane_intervals(const struct lanes *lanes, const struct lane *lane, const u32_vec *rows,
                    interval_list *intervals) MUST_CHECK;

/* Zero-initialise it. It may be filled many times. */
struct mix {
    uint32_t bins;
    VEC(double) shares;      /* of each bin's time, by bin and then kind; for a heading, the mean */
    double ns[STATE_KINDS];  /* in the window; for a heading, the sum */
    interval_list intervals; /* empty for a heading */
};

bool mix_fill(struct mix *mix, const struct lanes *lanes, const struct lane *lane, uint32_t bins)
    MUST_CHECK;
void mix_free(struct mix *mix);

static inline double mix_share(const struct mix *mix, uint32_t bin, uint32_t kind)
{
    return mix->shares.items[(size_t)bin * STATE_KINDS + kind];
}

/* Appends a few words for an interval's box: who ran on a CPU, where a thread ran, or the function
 * in which it waited. They may be none. */
void interval_label(const struct lanes *lanes, const struct lane *lane,
                    const struct thread_state *interval, struct buffer *label);

/* By kind: running, runnable, sleeping, io, gap and other. */
extern const char *const state_names[STATE_KINDS];
