/* The target's threads, and a queue of the waits whose stacks are still to be read, oldest first.
 * It only says where to look: it takes records in any order, and may be out of date. When memory
 * runs out it forgets. Zero-initialised means empty. */
#pragma once

#include "collector/records/record.h"
#include "core/base/map.h"

struct watched_thread {
    uint32_t pid, tid;
    uint64_t since; /* its latest switch */
    bool is_blocked;
    uint64_t denied_until; /* reading it is not tried again before this */
};

struct unread_wait {
    uint32_t tid;
    uint64_t since;
};

struct roster {
    VEC(struct watched_thread) threads;
    struct map thread_by_tid;
    VEC(struct unread_wait) queue;
    size_t next; /* in the queue */
};

void roster_free(struct roster *roster);

/* Threads are valid until one is added or removed. */
struct watched_thread *roster_find(const struct roster *roster, uint32_t tid);        /* or NULL */
struct watched_thread *roster_add(struct roster *roster, uint32_t pid, uint32_t tid); /* or NULL */
void roster_remove(struct roster *roster, uint32_t tid);

/* Gives the length of the wait that the switch ends, or 0. */
uint64_t roster_note_switch(struct roster *roster, const struct record *record);
/* Queues the thread's present wait, for the first time or again. */
void roster_queue(struct roster *roster, struct watched_thread *thread);
/* Takes from the queue the oldest wait that is still open, if it began before `time`; or NULL. */
struct watched_thread *roster_take(struct roster *roster, uint64_t time);
