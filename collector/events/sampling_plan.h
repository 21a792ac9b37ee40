/* Decides what is sampled, by asking the kernel what it allows this user on this machine. */
#pragma once

#include "collector/events/counters.h"
#include "collector/events/switch_plan.h"

enum { DEFAULT_FREQUENCY = 999 };

struct sampling_request {
    struct event_list events;
    uint64_t frequency, period; /* with neither, each event has its default rate */
    uint32_t stack_bytes;       /* 0 for the most that the rings can sustain */
    enum sched_level sched_level;
    uint64_t wait_stack_rate; /* the maximum per second on each CPU; 0 for no limit */
    struct heap_setup *heap;  /* NULL without --heap */
    bool starts_paused;
    bool without_bpf;
    bool without_arguments;      /* of processes, and their titles */
    bool only_sampled_processes; /* the others get no place in the process tree */
    bool without_fields;         /* omit tracepoint fields, whose memory is never freed */
    bool without_counters;       /* omit the totals, including the target's CPU time */
    bool with_cgroups;           /* samples name their cgroup, if the kernel can */
    bool is_frugal; /* for a recorder that is always on: smaller rings, and rarer looks at things */
};

/* It points into the request. */
struct sampling_plan {
    /* cpu-clock replaces cycles if there is no PMU, and rates are within the kernel's limits. These
     * events and `tasks` have the same sample_id fields at the end of a record. */
    planned_events events;
    struct planned_event tasks;
    struct switch_plan switches;
    uint32_t clock_event;        /* for SCHED_LEVEL_WALL, which adds one if the request has none */
    struct counters counters;    /* the first is the clock */
    struct event_list extras;    /* the specs that the request did not have */
    uint64_t samples_per_second; /* on a busy CPU */
    bool rate_is_guessed;        /* because some event's period is not a time */
    uint32_t stack_bytes;        /* the most that every sampled event can copy */
    bool has_cgroups;
    enum inheritance inherit; /* for a command and for processes */
};

/* The plan must be zeroed, and must be freed after a failure too. */
bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        const struct target *target, struct error *err) MUST_CHECK;
void sampling_plan_free(struct sampling_plan *plan);
