/* Opens the events and rings for a target, and moves what they record to a backlog. */
#pragma once

#include "collector/events/rings.h"
#include "collector/events/sampling_plan.h"
#include "collector/events/stack_budget.h"

#include <poll.h>

struct sampler {
    struct sampling_plan plan;
    /* A thread that leaves the sampled CPUs may be running on another, so where switches are
     * recorded they and the task records come from all. */
    u32_vec cpus, sampled_cpus;
    u32_vec attached; /* the target's ids, and then the descendants that were already running */
    u32_vec refused;  /* the descendants that this user may not record */
    bool per_task; /* each task has its own timer, so one shorter than a period is never sampled */
    /* Some samples come from whole CPUs, and those of tasks that no task record names are foreign.
     */
    bool sees_foreign_tasks;
    /* A thread that began during the attach may have two events on a CPU: keep one event's. */
    bool may_sample_twice;
    struct rings rings;
    struct event_set events;
    /* One for each sampled event, then for each counter, then for each role of a ring. */
    VEC(struct reading) readings;
    VEC(struct pollfd) polled;
    int64_t eager_until; /* a little after the last task record */
    atomic_bool is_calm;
    VEC(struct stack_budget) budgets; /* for each CPU, if the stacks of waits are limited */
    uint64_t wait_stack_rate;
    bool skipped_wait_stacks;
    /* Adds records that come from no ring, before each release. May be NULL. */
    void (*add_records)(void *context, struct backlog *backlog, uint64_t released_until);
    void *adder_context;
};

/* The sampler must be zero-initialised, and must be closed after a failure too. */
bool sampler_open(struct sampler *sampler, const struct target *target,
                  const struct sampling_request *request, struct error *err) MUST_CHECK;
void sampler_close(struct sampler *sampler);

/* Waits until a ring is filling, `wake_fd` is readable or some milliseconds have passed. True if
 * `wake_fd` is readable. Only one thread may call it. */
bool sampler_wait(struct sampler *sampler, int wake_fd);
/* Drains every ring. Only one thread at a time may call it. */
void sampler_drain(struct sampler *sampler, struct backlog *backlog);
/* Stops the events, takes their readings and drains what is left, with all losses. */
void sampler_stop(struct sampler *sampler, struct backlog *backlog);
/* After the stop: the stacks at switches that found their ring full. */
uint64_t sampler_lost_wait_stacks(const struct sampler *sampler);
/* Whether the event at this index also counted tasks that are not the target's. */
bool sampler_counts_foreign(const struct sampler *sampler, size_t event);
