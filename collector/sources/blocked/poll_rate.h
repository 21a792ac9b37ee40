/* Decides how often the watcher polls for new waits, and how much time it may spend reading them. A
 * wait is seen only if a poll falls within it, and each poll costs a wake-up, so the rate follows
 * the lengths of the target's waits. Times are in nanoseconds. */
#pragma once

#include "core/base/macros.h"

struct poll_rate {
    int64_t now, window_start;
    int64_t brief_ns; /* spent in brief waits, in this window */
    int64_t fast_until, medium_until;
    int64_t credit; /* the time that reads may still take */
};

struct poll_rate poll_rate_begin(int64_t now);
void poll_rate_note_wait(struct poll_rate *rate, int64_t length);
void poll_rate_note_read(struct poll_rate *rate, int64_t length);
/* Call it at each poll. Returns the time until the next one. */
int64_t poll_rate_advance(struct poll_rate *rate, int64_t now);

static inline bool poll_rate_allows_read(const struct poll_rate *rate)
{
    return rate->credit > 0;
}
