/* Settles what is sampled, by asking the kernel what it allows this user on this machine. */
#pragma once

#include "collector/events/event_names.h"

#include <linux/perf_event.h>

enum { DEFAULT_FREQUENCY = 999 };

struct sampling_request {
    struct event_spec event;
    uint64_t frequency, period; /* a period wins; with neither, DEFAULT_FREQUENCY */
    uint32_t stack_bytes;       /* 0: the most that the rings sustain */
};

struct sampling_plan {
    struct event_spec event;    /* cpu-clock in place of cycles where there is no PMU */
    uint64_t frequency, period; /* one is 0; the frequency is within the kernel's limit */
    uint64_t samples_a_second;  /* on a busy CPU; a guess for a period that is not in time */
    bool kernel_denied;         /* the kernel is left out for lack of rights, not by choice */
    bool whole_cpus_allowed;
    /* Both are disabled, without inheritance, and alike in the fields that end a record. */
    struct perf_event_attr samples, tasks;
};

bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        struct error *err) MUST_CHECK;
