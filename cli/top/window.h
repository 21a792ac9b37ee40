/* Keeps the recent past as a profile of bounded size. Each step makes a new profile from the last
 * one's rows, with decayed weights, and the new samples, so a stack or a process that has faded
 * away costs nothing.
 *
 * A row that falls under a quantum of weight is either dropped or raised to the quantum, with odds
 * that keep its expected weight. Dropping all small rows would undercount the functions that are
 * spread over many stacks. */
#pragma once

#include "core/profile/copy.h"

enum { HALF_LIFE_SECONDS = 10 };

/* A row's amounts before rounding. */
struct fading_row {
    stack_id stack;
    thread_id thread;
    uint32_t cpu;
    double weight, samples;
};

typedef VEC(struct fading_row) fading_rows;

/* Set `max_rows`, and zero the rest. */
struct window {
    size_t max_rows;         /* of an event, besides the last step's new samples */
    struct profile *profile; /* NULL before the first step */
    VEC(fading_rows) rows;   /* by event */
    double losses[LOSS_THROTTLED_NS + 1];
    uint64_t steps;
};

/* Multiplies its weights by `kept`, and adds the samples and losses of `fresh`, whose events
 * must be the same each time. The caller frees the earlier profile. */
bool window_step(struct window *window, struct profile *fresh, double kept, struct error *err)
    MUST_CHECK;
void window_free(struct window *window);

/* Adds the source's events, without samples or times, and the facts that describe its machine. */
void copy_description(struct copier *copier);
