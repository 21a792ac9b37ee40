/* The results of the data quality checks, and the state and helpers that the checks share. */
#pragma once

#include "core/profile/losses.h"
#include "core/query/views/summary/stack_quality.h"

#define SIGNIFICANT_SHARE 0.01
/* The kernel's accounting and its sampling timers differ by a few percent on a busy machine. */
#define SIGNIFICANT_UNSAMPLED_SHARE 0.05

struct finding {
    const char *kind;
    double share;
    bool significant;   /* large enough to mislead, so the terminal shows it */
    bool offers_kernel; /* its remedy says what root would add */
    char text[512], remedy[320];
};

/* A notice that is stored in the profile, or one that a check added. */
struct quality_notice {
    const char *kind;
    char *text, *remedy;
};

/* Zero-initialise it. It borrows from the profile. */
struct quality {
    int64_t lost_samples;
    struct stack_quality max_truncated, max_unnamed;
    double max_unread_script, max_unmatched_callee;
    struct finding findings[10]; /* one for each known share, even if it is 0 */
    size_t finding_count;
    VEC(struct quality_notice) notices;
};

/* Times are in nanoseconds, and negative when unknown. */
struct assessment {
    const struct profile *profile;
    struct quality *quality;
    double samples; /* the total over all sampled events */
    bool has_waits, has_allocations;
    double cpu_time;
    struct timer timer;
    double lost_samples, lost_task_records, throttled_time;
};

#define APPEND(array, ...) append_text(array, sizeof(array), __VA_ARGS__)
void append_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
struct finding *add_finding(struct assessment *a, const char *kind, double share);
/* Copies `text` and `remedy`. Returns false if memory runs out. */
bool add_notice(struct quality *quality, const char *kind, const char *text, const char *remedy)
    MUST_CHECK;

/* Returns NULL if the profile has no such counter. Also finds NAME:u, for user space only. */
const struct counter *counter_of(const struct profile *profile, const char *name);
bool has_fixed_period(const struct profile *profile);
/* Returns advice on how to record with full privileges, such as "record as root (sudo)". */
const char *privilege_advice(const struct profile *profile);
