/* A state machine for each thread, driven by its switches and wake-ups, which must arrive in time
 * order. A thread's states begin when it is first seen. Lost or contradictory records leave a gap,
 * in which the state is unknown. If memory runs out, the builder is marked as failed. */
#pragma once

#include "core/profile/copy.h"

struct sched_options {
    bool all_switches, wakeups; /* stored as FACT_ALL_SWITCHES and FACT_WAKEUPS */
    bool some_cpus;   /* a thread that leaves may be running on a CPU that is not recorded */
    bool some_tasks;  /* records also mention tasks outside the target, so ignore new ones */
    bool shares_ring; /* samples and switches share a ring, as in perf, so they are lost together */
    bool wall;        /* adds EVENT_OFF_CPU and EVENT_WALL_TIME to the profile */
    uint32_t clock_event; /* with `wall`: the event whose samples show where threads run */
};

/* The thread that an event is about, the event's time, and the CPU that recorded it. */
struct thread_event {
    uint32_t pid, tid, cpu;
    thread_id row;
    int64_t time;
};

#define ANY_CPU UINT32_MAX

struct state_tracker;

/* Returns NULL if memory runs out. */
struct state_tracker *tracker_new(struct builder *builder, const struct sched_options *options);
void tracker_free(struct state_tracker *tracker); /* accepts NULL */

bool tracker_follows(const struct state_tracker *tracker, uint32_t tid);

void tracker_fork(struct state_tracker *tracker, struct thread_event child);
void tracker_rename(struct state_tracker *tracker, struct thread_event event, bool by_exec);
void tracker_exit(struct state_tracker *tracker, struct thread_event event);
/* Reports a state that was read from /proc. It is used only if the records show none. */
void tracker_found_state(struct state_tracker *tracker, struct thread_event event,
                         enum thread_state_kind kind);

void tracker_switch_in(struct state_tracker *tracker, struct thread_event event);
/* A `next` of 0 means that the thread has exited. A `row` of 0 means whichever thread is running on
 * the CPU. */
void tracker_switch_out(struct state_tracker *tracker, struct thread_event event,
                        enum thread_state_kind next);
void tracker_wake(struct state_tracker *tracker, struct thread_event event, thread_id waker,
                  stack_id stack);

/* Reports the stack of the thread's wait. Unless it was read `while_blocked`, the wait may be about
 * to begin. */
void tracker_wait_stack(struct state_tracker *tracker, struct thread_event event, stack_id stack,
                        bool while_blocked);
/* Reports a sample of the clock event, which represents `period` nanoseconds of running. */
void tracker_sample(struct state_tracker *tracker, struct thread_event event, stack_id stack,
                    int64_t period);

/* Reports that no switch on the CPU was lost up to `time`. Every switch implies this. */
void tracker_note_cpu_activity(struct state_tracker *tracker, uint32_t cpu, int64_t time);
/* Reports that switches may have been lost since the last activity on the CPU, or on ANY_CPU. */
void tracker_note_loss(struct state_tracker *tracker, uint32_t cpu);
/* The time between these two calls is a gap, and does not count as wall-time. */
void tracker_pause(struct state_tracker *tracker, int64_t time);
void tracker_resume(struct state_tracker *tracker);

/* Adds to the profile what happened until shortly before `time`. The rest stays pending, because
 * the kernel reports a loss only when it is over. */
void tracker_flush(struct state_tracker *tracker, int64_t time);
void tracker_end(struct state_tracker *tracker, int64_t time);

/* Adds all that happened until `time`. The states that are open go on from there. */
void tracker_cut(struct state_tracker *tracker, int64_t time);
/* After the profile's stacks were emptied, adds those that the tracker still needs. */
void tracker_carry_stacks(struct state_tracker *tracker, struct copier *copier);
/* After a cut, and after the profile's threads were emptied, gives each thread a new row. `new_row`
 * takes an old one, and returns 0 for a thread that is gone. */
void tracker_carry_threads(struct state_tracker *tracker,
                           thread_id (*new_row)(void *context, thread_id old), void *context);
