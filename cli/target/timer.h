/* When a recording or a count starts and ends, given its --delay and its time limit. */
#pragma once

#include "cli/base/signals.h"
#include "core/base/io.h"

/* All are monotonic_ns times. INT64_MAX means never. */
struct timer {
    int64_t start_at, resume_at, end_at;
};

/* A negative delay waits for SIGUSR2, and a limit of 0 means none. */
static inline struct timer timer_start(int64_t now, int64_t delay_ns, int64_t limit_ns)
{
    int64_t start_at = now + MAX(delay_ns, 0);
    return (struct timer){ start_at, delay_ns > 0 ? start_at : INT64_MAX,
                           limit_ns ? start_at + limit_ns : INT64_MAX };
}

/* Like signals_wait, but also returns when the delay or the time limit ends. The end of the delay
 * is reported as a resume, unless the user has paused or resumed by then. */
static inline struct interruption timer_wait(struct timer *timer, const struct signals *signals,
                                             int64_t timeout_ns)
{
    int64_t left = MIN(timer->resume_at, timer->end_at) - monotonic_ns();
    struct interruption interruption = signals_wait(signals, MAX(MIN(left, timeout_ns), 0));
    if (!interruption.pauses && monotonic_ns() >= timer->resume_at)
        interruption.resumes = true;
    if (interruption.pauses || interruption.resumes)
        timer->resume_at = INT64_MAX;
    return interruption;
}
