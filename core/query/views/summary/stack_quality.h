/* Measures how much of an event's weight is in truncated stacks and in unnamed functions. */
#pragma once

#include "core/profile/profile.h"

enum { TRUNCATION_REASONS = TRUNCATED_COPY_TIME + 1, MAX_UNNAMED_MODULES = 5 };

struct unnamed_module {
    module_id module;
    double share; /* of the weight, by the innermost frame */
};

/* The most common reason for truncation, and where those stacks end. */
struct main_cause {
    uint32_t reason;
    function_id function; /* the outermost frame found, in the module where most end */
    bool is_deep;         /* most have more frames than the kernel's call chain holds */
};

struct stack_quality {
    const char *wait_label; /* "waiting" or "wall time"; NULL for a sampled event */
    double truncated;
    double truncated_by[TRUNCATION_REASONS]; /* by enum truncation; 0 is any other reason */
    struct main_cause main_cause;
    double unnamed_leaves, unnamed_frames;  /* of the frames that the views show */
    double unread_script, unmatched_callee; /* in stacks with those markers */
    struct unnamed_module unnamed_modules[MAX_UNNAMED_MODULES]; /* the largest first */
    size_t unnamed_module_count;
};

/* Returns false if memory runs out. */
bool stack_quality_measure(struct stack_quality *result, const struct profile *profile,
                           const struct event *event) MUST_CHECK;
