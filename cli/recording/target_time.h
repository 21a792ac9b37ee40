/* The CPU time that a target uses while it is recorded, by the scheduler's own accounting. Unlike
 * the event counters, that tells user from system time, and sees into setuid programs. */
#pragma once

#include "collector/events/target.h"
#include "collector/process/proc_scan.h"

/* Set the first in a zeroed one. */
struct target_time {
    const struct target *target;
    VEC(struct cpu_times) latest; /* for each of the target's ids, which may have gone since */
    u32_vec descendants;          /* remembered, because an orphan gets another parent */
    struct cpu_times at_resume, total;
    bool is_counting, failed;
};

void target_time_free(struct target_time *time);

/* Whether any task that the target names still runs. It keeps their times for when they do not. */
bool target_time_poll(struct target_time *time);
/* For a command that has been waited for, with the times that this returned. */
void target_time_note_end(struct target_time *time, struct cpu_times used);
/* A command that has not been released yet has used nothing, so it needs no reading. */
void target_time_start_at_zero(struct target_time *time);
void target_time_set_counting(struct target_time *time, bool counting);

/* Whether `total` is that of just what was recorded. */
bool target_time_is_known(const struct target_time *time);
