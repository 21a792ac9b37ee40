/* Settles what is sampled, by asking the kernel what it allows this user on this machine. */
#pragma once

#include "collector/events/counters.h"
#include "collector/events/switch_plan.h"

enum { DEFAULT_FREQUENCY = 999 };

struct sampling_request {
    struct event_list events;
    uint64_t frequency, period; /* with neither, each event has its usual rate */
    uint32_t stack_bytes;       /* 0: the most that the rings sustain */
    enum schedule_detail schedule;
    uint64_t wait_stack_rate; /* the most a second on each CPU; 0 for no limit */
    bool starts_paused;
    bool without_fields;   /* of tracepoints, which take memory for as long as the profile lives */
    bool without_counters; /* for the totals, the target's CPU time among them */
};

/* It borrows from the request. */
struct sampling_plan {
    /* With cpu-clock in place of cycles where there is no PMU, and rates within the kernel's
     * limits. These and `tasks` are alike in the fields that end a record. */
    planned_events events;
    struct planned_event tasks;
    struct switch_plan switches;
    uint32_t clock_event;      /* for SCHEDULE_WALL, which adds one if the request has none */
    struct counters counters;  /* the first is the clock */
    struct event_list extras;  /* the specs that the request did not have */
    uint64_t samples_a_second; /* on a busy CPU */
    bool rate_is_guessed;      /* since some period is not in time */
    uint32_t stack_bytes;
    enum inheritance inherit; /* for a command and for processes */
};

/* The plan must be zero-initialised, and must be freed after a failure too. */
bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        const struct target *target, struct error *err) MUST_CHECK;
void sampling_plan_free(struct sampling_plan *plan);
