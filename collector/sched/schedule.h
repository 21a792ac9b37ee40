/* What each thread is doing, worked out from its switches and wake-ups, which must come in time
 * order. A thread's states begin when it is first seen. Where records were lost, or contradict each
 * other, there is a gap. Running out of memory is noted in the builder. */
#pragma once

#include "core/profile/builder.h"

struct schedule_options {
    bool all_switches, wakeups; /* as FACT_ALL_SWITCHES and FACT_WAKEUPS, which it sets */
    bool some_cpus;       /* others were not recorded, so a thread that leaves may be running */
    bool some_tasks;      /* records name others too, so a fork or a wake-up begins no life */
    bool wall;            /* adds EVENT_OFF_CPU and EVENT_WALL_TIME to the profile */
    uint32_t clock_event; /* for those: the event whose samples show running threads */
};

/* A thread at one moment, and the CPU on which that was recorded. */
struct sighting {
    uint32_t pid, tid, cpu;
    thread_id row;
    int64_t time;
};

#define ANY_CPU UINT32_MAX

struct schedule;

/* NULL when memory runs out. */
struct schedule *schedule_new(struct builder *builder, const struct schedule_options *options);
void schedule_free(struct schedule *schedule); /* accepts NULL */

bool schedule_follows(const struct schedule *schedule, uint32_t tid);

void schedule_fork(struct schedule *schedule, struct sighting child);
void schedule_rename(struct schedule *schedule, struct sighting thread, bool by_exec);
void schedule_exit(struct schedule *schedule, struct sighting thread);
/* A state that was looked up, which counts only where the records give none. */
void schedule_find(struct schedule *schedule, struct sighting thread, enum thread_state_kind kind);

void schedule_switch_in(struct schedule *schedule, struct sighting thread);
/* A `next` of 0 means for good. A thread whose row is 0 is whichever runs on the CPU. */
void schedule_switch_out(struct schedule *schedule, struct sighting thread,
                         enum thread_state_kind next);
void schedule_wake(struct schedule *schedule, struct sighting thread, thread_id waker);

/* The stack of the thread's wait. Unless it was read `while_blocked`, the wait may be about to
 * begin. */
void schedule_wait_stack(struct schedule *schedule, struct sighting thread, stack_id stack,
                         bool while_blocked);
/* A sample of the clock event, which stands for `period` nanoseconds of running. */
void schedule_sample(struct schedule *schedule, struct sighting thread, stack_id stack,
                     int64_t period);

/* No switch on the CPU was lost up to this time. A switch says so by itself. */
void schedule_heard_from(struct schedule *schedule, uint32_t cpu, int64_t time);
/* Switches may have been lost since the CPU, or ANY_CPU, was last heard from. */
void schedule_lose(struct schedule *schedule, uint32_t cpu);
/* Time between these two is a gap, and no part of wall-time. */
void schedule_suspend(struct schedule *schedule, int64_t time);
void schedule_resume(struct schedule *schedule);

/* Adds to the profile what happened until shortly before `time`. The rest is held back, since the
 * kernel reports a loss only when it is over. */
void schedule_flush(struct schedule *schedule, int64_t time);
void schedule_end(struct schedule *schedule, int64_t time);
