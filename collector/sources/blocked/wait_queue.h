/* The target's threads, and a queue of the waits whose stacks are still to be read, oldest first.
 * It is only a hint about what to read: it accepts records in any order, may be out of date, and
 * drops entries if memory runs out. A zeroed struct is empty. */
#pragma once

#include "collector/records/record.h"
#include "core/base/map.h"

struct watched_thread {
    uint32_t pid, tid;
    uint64_t since; /* the time of its latest switch */
    bool is_blocked;
    uint64_t denied_until; /* after a denial, it is not read again before this time */
};

struct unread_wait {
    uint32_t tid;
    uint64_t since;
};

struct wait_queue {
    VEC(struct watched_thread) threads;
    struct map thread_by_tid;
    VEC(struct unread_wait) waits;
    size_t next; /* the index of the first wait that is still queued */
};

void wait_queue_free(struct wait_queue *queue);

/* These pointers are valid until a thread is added or removed. */
struct watched_thread *wait_queue_find_thread(const struct wait_queue *queue,
                                              uint32_t tid); /* or NULL */
struct watched_thread *wait_queue_add_thread(struct wait_queue *queue, uint32_t pid,
                                             uint32_t tid); /* or NULL */
void wait_queue_remove_thread(struct wait_queue *queue, uint32_t tid);

/* Returns the length of the wait that the switch ends, or 0. */
uint64_t wait_queue_note_switch(struct wait_queue *queue, const struct record *record);
/* Queues the thread's current wait, for the first time or again. */
void wait_queue_push(struct wait_queue *queue, struct watched_thread *thread);
/* Removes the oldest wait that is still in progress and returns its thread, if the wait began
 * before `time`. Otherwise returns NULL. */
struct watched_thread *wait_queue_pop(struct wait_queue *queue, uint64_t time);
