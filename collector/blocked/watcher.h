/* A thread that reads what the kernel's records do not tell: the stacks of blocked threads, where
 * no event gives them, and the states of threads that have not switched since recording began.
 *
 * A read counts only if the rings show no switch of that thread from its beginning to its end. The
 * kernel writes a switch before the thread runs on, so the whole read lay within one wait. */
#pragma once

#include "collector/events/rings.h"
#include "collector/events/target.h"
#include "core/profile/builder.h"

struct watcher_options {
    const struct target *target;
    const struct rings *rings;          /* with every switch of the target */
    const struct perf_event_attr *attr; /* of any event that writes to them */
    bool reads_found_stacks;            /* of the threads that a survey finds blocked */
    bool reads_every_wait;
    bool reads_kernel_stacks;
};

struct watcher;

/* What the options point to must outlive it. NULL on failure. */
struct watcher *watcher_start(const struct watcher_options *options, struct error *err);
/* Waits for the read in hand. What was read can still be delivered. All of these accept NULL. */
void watcher_stop(struct watcher *watcher);
void watcher_free(struct watcher *watcher);

/* Call it once the events run, if the target may have threads that are blocked already. Soon after,
 * each of its threads gets a RECORD_THREAD_FOUND. So it does after records were lost. */
void watcher_survey(struct watcher *watcher);

/* The same, but no more often than the surveys can afford: for stacks that the kernel cut short. */
void watcher_survey_again(struct watcher *watcher);

/* Call it when the kernel's own stacks of waits have been skipped or lost. For a while, the longer
 * waits are then read too. */
void watcher_stand_in(struct watcher *watcher, int64_t now);

/* For the draining thread, before it releases the backlog up to `time`: adds what has been read.
 * Nothing older than that time comes later. It never waits for a read. */
void watcher_deliver(struct watcher *watcher, struct backlog *backlog, uint64_t time);

/* Says why stacks could not be read, if so. From any one thread, as often as it likes. */
void watcher_add_notices(struct watcher *watcher, struct builder *builder);
