/* What the parts of quality_assess share. Each `assess_` adds its findings. */
#pragma once

#include "core/profile/losses.h"
#include "core/query/summary/quality.h"

#define SIGNIFICANT_SHARE 0.01
/* The kernel's accounting and its sampling timers differ by a few percent on a busy machine. */
#define SIGNIFICANT_UNSAMPLED_SHARE 0.05

/* Times are in nanoseconds, and negative when unknown. */
struct assessment {
    const struct profile *profile;
    struct quality *quality;
    double samples; /* of every event that is sampled */
    bool has_waits;
    double cpu_time;
    struct timer timer;
    double lost_samples, lost_task_records, throttled_time;
};

#define APPEND(array, ...) append_text(array, sizeof(array), __VA_ARGS__)
void append_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);
struct finding *add_finding(struct assessment *a, const char *kind, double share);
/* NULL if the profile lacks it. A counter that was limited to user space has :u after the name. */
const struct counter *counter_of(const struct profile *profile, const char *name);
bool has_fixed_period(const struct profile *profile);

void assess_lost(struct assessment *a);
void assess_throttled(struct assessment *a);
void assess_unsampled(struct assessment *a);

void assess_truncated(struct assessment *a);
void assess_unnamed(struct assessment *a);

/* These give false when memory runs out. */
bool assess_wall_time(struct assessment *a) MUST_CHECK;
bool notice_rough_weights(const struct assessment *a, const struct event *event,
                          struct amount total) MUST_CHECK;
bool notice_interpreters(const struct assessment *a) MUST_CHECK;
bool add_notice(struct quality *quality, const char *kind, const char *text, const char *remedy)
    MUST_CHECK;
bool gather_notices(const struct assessment *a) MUST_CHECK;
