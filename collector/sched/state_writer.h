/* Writes each thread's intervals to the profile, as thread states and as samples of off-cpu and
 * wall-time. */
#pragma once

#include "core/profile/copy.h"

/* All or part of a state. If the thread was running and a sample ends the interval, the stack is
 * that sample's, and it represents `period` nanoseconds. Otherwise `period` is 0. */
struct interval {
    struct thread_state state;
    int64_t period;
    bool begins_wait, is_paused;
};

/* What has not been written yet for one thread. A zeroed struct is empty. */
struct thread_output {
    struct thread_state unwritten;      /* may still grow; its kind is 0 if there is none */
    VEC(struct thread_state) unsampled; /* running since the last sample, from `oldest` on */
    size_t oldest;
    int64_t unsampled_ns;
    int64_t credit;      /* the time that its samples represent, minus what they were charged */
    stack_id last_stack; /* of its latest sample, or 0 */
};

struct state_writer {
    struct builder *builder;
    bool wall;
    uint32_t off_cpu, wall_time;  /* event indexes */
    int64_t tolerance_periods;    /* how far a thread's credit may differ from 0 */
    int64_t period;               /* of the latest sample */
    struct map runnable_by_stack; /* the same stack with RUNNABLE_NAME on top */
    stack_id unseen_wait, unseen_run, gap;
};

/* With `wall`, also adds the off-cpu and wall-time events. */
void state_writer_open(struct state_writer *writer, struct builder *builder, bool wall);
void state_writer_free(struct state_writer *writer);

/* Each interval of a thread must begin where the previous one ended. */
void state_writer_add(struct state_writer *writer, struct thread_output *output,
                      const struct interval *interval);
/* Writes the state so far. Unsampled running time keeps waiting for the next sample. */
void state_writer_flush(struct state_writer *writer, struct thread_output *output);
/* Writes the unsampled running time too, which goes to the previous sample in place of the next. */
void state_writer_cut(struct state_writer *writer, struct thread_output *output);
/* Writes everything that is left, and empties the output. */
void state_writer_close(struct state_writer *writer, struct thread_output *output);
void thread_output_free(struct thread_output *output);

/* After the profile's stacks were emptied, call the first once, and the second for each thread. */
void state_writer_forget_stacks(struct state_writer *writer);
void thread_output_carry_stacks(struct thread_output *output, struct copier *copier);
