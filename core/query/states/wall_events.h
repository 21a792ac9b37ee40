/* The two events of --wall, which are measured and not sampled, and the markers in their stacks. */
#pragma once

#include "core/profile/profile.h"

bool event_is_wall_time(const struct profile *profile, const struct event *event);
bool event_is_off_cpu(const struct profile *profile, const struct event *event);
/* Either of them. */
bool event_has_waits(const struct profile *profile, const struct event *event);

/* The first event with rows that is neither, or NULL. */
const struct event *first_sampled_event(const struct profile *profile);
/* NULL unless it has rows. */
const struct event *wall_time_of(const struct profile *profile);
/* Whether it is one of the two, worked out from a file of perf's, which itself shows no such event.
 * It is then shown only when asked for. */
bool event_is_added(const struct profile *profile, const struct event *event);
/* What is shown unless another is asked for: wall-time that was recorded, or else the first event
 * with rows, or else the first. NULL if there are none. */
const struct event *default_event(const struct profile *profile);

/* False for an import whose counts are of its lines or records, which say nothing of shares. */
bool profile_counts_samples(const struct profile *profile);
/* What one of the event's counts is: "sample", "wait" or an import's own word. NULL for wall-time,
 * whose counts mix samples with waits and so tell a reader nothing. */
const char *event_count_noun(const struct profile *profile, const struct event *event);

/* "Running", "Waiting for a CPU" and so on, for an enum thread_state_kind. */
const char *thread_state_label(uint32_t kind);

enum wall_marker {
    MARKER_NONE,
    MARKER_RUNNABLE,
    MARKER_UNSEEN_WAIT,
    MARKER_UNSEEN_RUN,
    MARKER_GAP
};

enum wall_marker wall_marker_of(const struct profile *profile, function_id id);
