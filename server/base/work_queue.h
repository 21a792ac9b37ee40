/* Limits how much work runs at once, and so how much memory it uses. Each kind of work has its own
 * queue with a few slots, so a small query never waits for a large one. Any thread may call
 * these. */
#pragma once

#include "core/base/macros.h"

#include <pthread.h>
#include <sys/queue.h>

enum work_queue {
    QUEUE_SMALL, /* these four are queries, by the size of their profiles */
    QUEUE_MEDIUM,
    QUEUE_LARGE,
    QUEUE_HUGE,
    QUEUE_REGEX, /* a query that is small but has a regular expression, which may be slow */
    QUEUE_UPLOAD,
    QUEUE_SEGMENT, /* an agent's, which must not wait for a large upload */
    QUEUE_HISTORY, /* a merge or a chart */
    QUEUE_COUNT,
    QUEUE_NONE = QUEUE_COUNT,
};

extern const char *const queue_names[QUEUE_COUNT];

/* Returns the queue for a query on profiles that take this much memory. */
enum work_queue queue_for_size(int64_t memory_bytes);

struct queue_counts {
    uint64_t running, waiting, dropped;
};

struct work_queues {
    pthread_mutex_t lock;
    struct {
        uint64_t slots;
        struct queue_counts counts;
        TAILQ_HEAD(, waiter) waiters;
    } by_kind[QUEUE_COUNT];
};

void work_queues_init(struct work_queues *queues, unsigned cpus);
struct queue_counts work_queue_counts(struct work_queues *queues, enum work_queue queue);

/* Zero-initialise it. */
struct work_slot {
    struct work_queues *queues;
    enum work_queue queue;
};

/* Waits for a free slot. Returns false if the client at the socket disconnects meanwhile. */
bool slot_acquire(struct work_slot *slot, struct work_queues *queues, enum work_queue queue,
                  int socket) MUST_CHECK;
void slot_release(struct work_slot *slot); /* for SCOPED */
