/* Passes on to the schedule what records say of threads. Task records must have been applied to
 * the tasks first. */
#pragma once

#include "collector/sched/schedule.h"
#include "collector/tasks/tasks.h"

struct sightings {
    struct schedule *schedule; /* NULL unless threads are followed */
    struct schedule_options options;
    struct tasks *tasks;
    bool drop_foreign_tasks;
};

/* The thread of a switch or the like, added if it is new. NULL for the idle task, and for threads
 * that are not followed. */
struct live_thread *sightings_thread(struct sightings *sightings, uint32_t pid, uint32_t tid);

/* Takes a record of any kind. `time` is the record's in the profile. */
void sightings_take(struct sightings *sightings, const struct record *record, int64_t time);
/* Takes a sample, or a wait's stack, once it is unwound. */
void sightings_take_stack(struct sightings *sightings, const struct record *record, int64_t time,
                          struct live_thread *thread, stack_id stack);
