#include "collector/sources/blocked/poll_rate.h"

enum {
    FAST_INTERVAL_NS = 200 * 1000,
    MEDIUM_INTERVAL_NS = 500 * 1000,
    SLOW_INTERVAL_NS = 4 * NS_PER_MS,

    BRIEF_WAIT_NS = 700 * 1000, /* the medium rate misses some shorter waits */
    SHORT_WAIT_NS = 2 * SLOW_INTERVAL_NS,
    WINDOW_NS = 50 * NS_PER_MS,
    BRIEF_WINDOW_DIVISOR = 10,
    MEDIUM_FOR_NS = NS_PER_SECOND,

    READ_TIME_DIVISOR = 4,
    MAX_CREDIT_NS = 50 * NS_PER_MS,
    LONGEST_READ_NS = 100 * 1000, /* a read that took longer was preempted */
};

struct poll_rate poll_rate_begin(int64_t now)
{
    return (struct poll_rate){ .now = now,
                               .window_start = now,
                               .medium_until = now + MEDIUM_FOR_NS,
                               .credit = MAX_CREDIT_NS };
}

void poll_rate_note_wait(struct poll_rate *rate, int64_t length)
{
    if (length < FAST_INTERVAL_NS || length >= SHORT_WAIT_NS)
        return;
    rate->medium_until = rate->now + MEDIUM_FOR_NS;
    rate->brief_ns += length < BRIEF_WAIT_NS ? length : 0;
    if (rate->brief_ns >= WINDOW_NS / BRIEF_WINDOW_DIVISOR)
        rate->fast_until = rate->now + 2 * (int64_t)WINDOW_NS;
}

void poll_rate_note_read(struct poll_rate *rate, int64_t length)
{
    rate->credit -= MIN(length, LONGEST_READ_NS);
}

int64_t poll_rate_advance(struct poll_rate *rate, int64_t now)
{
    rate->credit = MIN(rate->credit + (now - rate->now) / READ_TIME_DIVISOR, MAX_CREDIT_NS);
    rate->now = now;
    if (now - rate->window_start >= WINDOW_NS) {
        rate->window_start = now;
        rate->brief_ns = 0;
    }
    /* When credit is low, more waits are already being found than can be read. */
    if (now < rate->fast_until && rate->credit > MAX_CREDIT_NS / 2)
        return FAST_INTERVAL_NS;
    return now < rate->medium_until ? MEDIUM_INTERVAL_NS : SLOW_INTERVAL_NS;
}
