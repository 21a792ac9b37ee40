/* The entry to this folder: finds the thread that each record is about, and reports the event to
 * the state tracker. The tracker works out each thread's states, and the state writer adds them to
 * the profile. Task records must have been applied to the tasks first. */
#pragma once

#include "collector/sched/state_tracker.h"
#include "collector/sched/tracepoints.h"
#include "collector/tasks/tasks.h"

/* Start with a zeroed struct, and set the first three fields. */
struct sched_events {
    struct tasks *tasks;
    bool drop_foreign_tasks;
    struct sched_tracepoints tracepoints;
    struct state_tracker *tracker; /* NULL unless thread states are recorded */
    struct sched_options options;
};

/* Starts tracking thread states. Until then, the other functions do nothing. */
void sched_events_follow(struct sched_events *sched, const struct sched_options *options);
void sched_events_free(struct sched_events *sched);

/* Returns the thread with these ids, which is added if it is new. Returns NULL for the idle task,
 * and for threads that are not tracked. */
struct tracked_thread *sched_events_thread(struct sched_events *sched, uint32_t pid, uint32_t tid);

/* Handles a record of any kind. All times here count from the start of the profile. */
void sched_events_take(struct sched_events *sched, const struct record *record, int64_t time);
/* Handles a sample or a wait stack, once it has been unwound. */
void sched_events_take_stack(struct sched_events *sched, const struct record *record, int64_t time,
                             struct tracked_thread *thread, stack_id stack);
/* See tracker_flush. */
void sched_events_flush(struct sched_events *sched, int64_t time);
/* Call it after tasks_begin_segment. `old` has the rows of the last segment's threads. */
void sched_events_begin_segment(struct sched_events *sched, const struct profile *old);
/* Takes a RECORD_WAKEUP, with the waker's stack or 0. */
void sched_events_take_wakeup(struct sched_events *sched, const struct record *record, int64_t time,
                              stack_id stack);
