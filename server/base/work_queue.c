#include "server/base/work_queue.h"

#include "core/base/io.h"

#include <poll.h>
#include <time.h>

static const int64_t TICK_NS = NS_PER_SECOND / 5;

const char *const queue_names[] = { "small", "medium", "large",   "huge",
                                    "regex", "upload", "segment", "history" };

struct waiter {
    TAILQ_ENTRY(waiter) link;
    pthread_cond_t wakeup;
    bool has_slot;
};

enum work_queue queue_for_size(int64_t memory_bytes)
{
    return memory_bytes < 4 << 20     ? QUEUE_SMALL
           : memory_bytes < 32 << 20  ? QUEUE_MEDIUM
           : memory_bytes < 256 << 20 ? QUEUE_LARGE
                                      : QUEUE_HUGE;
}

void work_queues_init(struct work_queues *queues, unsigned cpus)
{
    /* A page sends two queries at once. Slow patterns must not take all of the store's database
     * connections. */
    uint64_t base = MAX(2U, MIN(cpus, 8U));
    const uint64_t slot_counts[QUEUE_COUNT] = {
        [QUEUE_SMALL] = 2 * base,
        [QUEUE_MEDIUM] = base,
        [QUEUE_LARGE] = MIN(base, UINT64_C(4)),
        [QUEUE_HUGE] = 2,
        [QUEUE_REGEX] = 2,
        [QUEUE_UPLOAD] = 2,
        [QUEUE_SEGMENT] = base,
        [QUEUE_HISTORY] = MIN(base, UINT64_C(4)),
    };
    *queues = (struct work_queues){ PTHREAD_MUTEX_INITIALIZER };
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++) {
        queues->by_kind[queue].slots = slot_counts[queue];
        TAILQ_INIT(&queues->by_kind[queue].waiters);
    }
}

struct queue_counts work_queue_counts(struct work_queues *queues, enum work_queue queue)
{
    pthread_mutex_lock(&queues->lock);
    struct queue_counts counts = queues->by_kind[queue].counts;
    pthread_mutex_unlock(&queues->lock);
    return counts;
}

static bool client_has_left(int socket)
{
    return poll(&(struct pollfd){ socket, POLLRDHUP }, 1, 0) > 0;
}

/* The caller must hold the lock. */
static void hand_over_slot(struct work_queues *queues, enum work_queue queue)
{
    struct waiter *next = TAILQ_FIRST(&queues->by_kind[queue].waiters);
    if (!next) {
        queues->by_kind[queue].counts.running--;
        return;
    }
    TAILQ_REMOVE(&queues->by_kind[queue].waiters, next, link);
    next->has_slot = true;
    pthread_cond_signal(&next->wakeup);
}

/* The caller must hold the lock. */
static bool wait_in_queue(struct work_queues *queues, enum work_queue queue, int socket)
{
    struct waiter waiter = { .wakeup = PTHREAD_COND_INITIALIZER };
    struct queue_counts *counts = &queues->by_kind[queue].counts;
    bool is_gone = false;
    TAILQ_INSERT_TAIL(&queues->by_kind[queue].waiters, &waiter, link);
    counts->waiting++;
    while (!waiter.has_slot && !is_gone) {
        int64_t next = monotonic_ns() + TICK_NS;
        pthread_cond_clockwait(&waiter.wakeup, &queues->lock, CLOCK_MONOTONIC,
                               &(struct timespec){ next / NS_PER_SECOND, next % NS_PER_SECOND });
        is_gone = client_has_left(socket);
    }
    counts->waiting--;
    counts->dropped += is_gone;
    if (!waiter.has_slot)
        TAILQ_REMOVE(&queues->by_kind[queue].waiters, &waiter, link);
    else if (is_gone)
        hand_over_slot(queues, queue);
    pthread_cond_destroy(&waiter.wakeup);
    return !is_gone;
}

bool slot_acquire(struct work_slot *slot, struct work_queues *queues, enum work_queue queue,
                  int socket)
{
    if (queue == QUEUE_NONE)
        return true;
    pthread_mutex_lock(&queues->lock);
    bool is_free = queues->by_kind[queue].counts.running < queues->by_kind[queue].slots;
    queues->by_kind[queue].counts.running += is_free;
    bool taken = is_free || wait_in_queue(queues, queue, socket);
    pthread_mutex_unlock(&queues->lock);
    if (taken)
        *slot = (struct work_slot){ queues, queue };
    return taken;
}

void slot_release(struct work_slot *slot)
{
    if (!slot->queues)
        return;
    pthread_mutex_lock(&slot->queues->lock);
    hand_over_slot(slot->queues, slot->queue);
    pthread_mutex_unlock(&slot->queues->lock);
    slot->queues = NULL;
}
