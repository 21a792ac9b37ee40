/* The sleeps of a profile's threads, each with the wake-up that ended it. */
#pragma once

#include "core/profile/profile.h"

struct sleep {
    uint32_t tid;
    int64_t start, end;
    const struct wakeup *wakeup; /* NULL if none was recorded */
    function_id blocked_in;      /* the innermost function outside the kernel, or 0 */
    /* The waker's own last sleep, if it queued in the same way and was woken by another thread. */
    struct sleep *ahead;
    int64_t blamed_ns; /* see sleep_blame */
    bool is_counted;   /* for the caller's use */
};

typedef VEC(struct sleep) sleep_list;

/* Fills an empty list. Returns false if memory runs out. */
bool sleeps_find(sleep_list *sleeps, const struct profile *profile) MUST_CHECK;
/* Returns NULL if the thread was not asleep then. */
struct sleep *sleep_at(const sleep_list *sleeps, uint32_t tid, int64_t time);
/* Adds a part of a sleep to `blamed_ns`. Those who queue for a lock wake each other in turn, so
 * while the waker was itself in the queue, the time goes to the sleep ahead. */
void sleep_blame(struct sleep *sleep, int64_t from, int64_t to);
