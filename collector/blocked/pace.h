/* How often to look for new waits, and how much time reading them may take. A wait is seen only if
 * a look falls within it, and each look costs a wake-up, so the pace follows the lengths of the
 * target's waits. Times are in nanoseconds. */
#pragma once

#include "core/base/macros.h"

struct pace {
    int64_t now, window_start;
    int64_t brief_ns; /* spent in brief waits, in this window */
    int64_t hurried_until, alert_until;
    int64_t credit; /* the time that reads may still take */
};

struct pace pace_begin(int64_t now);
void pace_note_wait(struct pace *pace, int64_t length);
void pace_note_read(struct pace *pace, int64_t length);
/* Call it at each look. Gives the time until the next. */
int64_t pace_advance(struct pace *pace, int64_t now);

static inline bool pace_allows_read(const struct pace *pace)
{
    return pace->credit > 0;
}
