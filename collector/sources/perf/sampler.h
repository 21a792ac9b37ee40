/* Opens the perf events and rings for a target, and attaches them to it. */
#pragma once

#include "collector/events/sampling_plan.h"
#include "collector/sources/perf/rings.h"
#include "collector/sources/perf/stack_budget.h"
#include "collector/sources/perf/stack_copies.h"

struct cpu_budgets {
    struct stack_budget waits, wakers;
};

struct sampler {
    struct sampling_plan plan;
    /* A thread that leaves the sampled CPUs may be running on another. So if switches are recorded,
     * they and the task records come from all CPUs. */
    u32_vec cpus, sampled_cpus;
    u32_vec attached; /* the target's ids, and then the descendants that were already running */
    u32_vec denied;   /* the descendants that this user may not record */
    bool per_task;    /* each task has its own timer, which misses tasks shorter than a period */
    /* Some samples come from whole CPUs. A task that appears in no task record is then foreign. */
    bool sees_foreign_tasks;
    /* A thread that started during the attach may have two events on a CPU. Only one event's
     * samples must be kept. */
    bool may_sample_twice;
    struct rings rings;
    struct stack_copies copies;
    struct event_set events;
    /* One reading for each sampled event, then for each counter, then for each ring role. */
    VEC(struct reading) readings;
    VEC(struct cpu_budgets) budgets; /* one for each CPU, if wait stacks are rate-limited */
    uint64_t wait_stack_rate;
    bool skipped_wait_stacks;
};

/* The sampler must be zeroed, and must be closed after a failure too. */
bool sampler_open(struct sampler *sampler, const struct target *target,
                  const struct sampling_request *request, struct error *err) MUST_CHECK;
void sampler_close(struct sampler *sampler);

/* Adds to the readings' losses the samples that BPF dropped because their copies did not fit. */
void sampler_add_dropped_samples(struct sampler *sampler);
/* A ring reports a loss only with the next record that fits, so its last loss may go unreported.
 * Returns the size of that loss, once the readings have been taken. */
uint64_t sampler_unreported_loss(const struct sampler *sampler, enum ring_role role);
/* Returns true if the event at this index also counted tasks outside the target. */
bool sampler_counts_foreign(const struct sampler *sampler, size_t event);
