/* The CPU time that a target uses while it is recorded, from the scheduler's accounting. Unlike the
 * event counters, that separates user from system time, and includes setuid programs. */
#pragma once

#include "collector/events/target.h"
#include "collector/proc/proc.h"

/* Start with a zeroed struct, and set `target`. */
struct target_time {
    const struct target *target;
    VEC(struct cpu_times) latest; /* for each of the target's ids, even after it exits */
    u32_vec descendants;          /* remembered, because an orphan gets another parent */
    struct cpu_times at_resume, total;
    bool is_counting, failed;
};

void target_time_free(struct target_time *time);

/* Returns true if any of the target's tasks is still running. Keeps their times for after they
 * exit. */
bool target_time_poll(struct target_time *time);
/* Stores the times that wait4 returned for the command. */
void target_time_note_end(struct target_time *time, struct cpu_times used);
/* A command that has not been released yet has used nothing, so it needs no reading. */
void target_time_start_at_zero(struct target_time *time);
void target_time_set_counting(struct target_time *time, bool counting);

/* Returns true if `total` covers exactly what was recorded. */
bool target_time_is_known(const struct target_time *time);
