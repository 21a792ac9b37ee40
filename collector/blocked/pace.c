#include "collector/blocked/pace.h"

enum {
    HURRIED_NS = 200 * 1000,
    ALERT_NS = 500 * 1000,
    CALM_NS = 4 * NS_PER_MS,

    BRIEF_WAIT_NS = 700 * 1000, /* an alert pace misses some of those below this */
    SHORT_WAIT_NS = 2 * CALM_NS,
    WINDOW_NS = 50 * NS_PER_MS,
    BRIEF_PART_OF_WINDOW = 10,
    ALERT_FOR_NS = NS_PER_SECOND,

    READS_PART_OF_TIME = 4,
    MOST_CREDIT_NS = 50 * NS_PER_MS,
    LONGEST_READ_NS = 100 * 1000, /* one that took longer was preempted */
};

struct pace pace_begin(int64_t now)
{
    return (struct pace){ now, now, .alert_until = now + ALERT_FOR_NS, .credit = MOST_CREDIT_NS };
}

void pace_note_wait(struct pace *pace, int64_t length)
{
    if (length < HURRIED_NS || length >= SHORT_WAIT_NS)
        return;
    pace->alert_until = pace->now + ALERT_FOR_NS;
    pace->brief_ns += length < BRIEF_WAIT_NS ? length : 0;
    if (pace->brief_ns >= WINDOW_NS / BRIEF_PART_OF_WINDOW)
        pace->hurried_until = pace->now + 2 * (int64_t)WINDOW_NS;
}

void pace_note_read(struct pace *pace, int64_t length)
{
    pace->credit -= MIN(length, LONGEST_READ_NS);
}

int64_t pace_advance(struct pace *pace, int64_t now)
{
    pace->credit = MIN(pace->credit + (now - pace->now) / READS_PART_OF_TIME, MOST_CREDIT_NS);
    pace->now = now;
    if (now - pace->window_start >= WINDOW_NS) {
        pace->window_start = now;
        pace->brief_ns = 0;
    }
    /* Out of credit, there are already more waits in sight than can be read. */
    if (now < pace->hurried_until && pace->credit > MOST_CREDIT_NS / 2)
        return HURRIED_NS;
    return now < pace->alert_until ? ALERT_NS : CALM_NS;
}
