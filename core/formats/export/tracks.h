/* The selected thread states and wake-ups, by the groups of a call tree, for the formats that have
 * a time axis. */
#pragma once

#include "core/query/tree/call_tree.h"

/* Both are in the order of time. */
struct state_track {
    VEC(struct thread_state) intervals; /* whole, but for the ends of a time range */
    VEC(struct wakeup) wakeups;         /* of this thread */
};

/* Zero-initialised means none, as for a profile without states. */
struct state_tracks {
    VEC(struct state_track) by_group;
    u32_vec group_of_thread; /* or MAP_ABSENT */
};

/* A thread with states but no samples gets an empty group in the tree, unless a transform chooses
 * by stack. The tree's grouping must tell tids apart. False when memory runs out. */
bool state_tracks_build(struct state_tracks *tracks, struct call_tree *tree,
                        const struct selection *selection, unsigned grouping) MUST_CHECK;
void state_tracks_free(struct state_tracks *tracks);

/* An empty one for a group without states. */
struct state_track state_track_of(const struct state_tracks *tracks, size_t group);

/* "worker 1234", or what stands for a waker of 0. */
struct thread_label {
    char text[160];
};
struct thread_label thread_label(const struct profile *profile, thread_id id);
