#include "server/base/turns.h"

#include "core/base/io.h"

#include <poll.h>
#include <time.h>

static const int64_t TICK_NS = NS_PER_SECOND / 5;

const char *const lane_names[] = { "small", "medium", "large", "huge", "regex", "upload" };

struct waiter {
    TAILQ_ENTRY(waiter) link;
    pthread_cond_t called;
    bool has_turn;
};

enum work_lane lane_for_size(int64_t memory_bytes)
{
    return memory_bytes < 4 << 20     ? LANE_SMALL
           : memory_bytes < 32 << 20  ? LANE_MEDIUM
           : memory_bytes < 256 << 20 ? LANE_LARGE
                                      : LANE_HUGE;
}

void turns_init(struct turns *turns, unsigned cpus)
{
    /* A page asks two things at once. Slow patterns must leave the store some of its connections.
     */
    uint64_t usual = MAX(2U, MIN(cpus, 8U));
    const uint64_t widths[LANE_COUNT] = {
        [LANE_SMALL] = 2 * usual, [LANE_MEDIUM] = usual, [LANE_LARGE] = MIN(usual, UINT64_C(4)),
        [LANE_HUGE] = 2,          [LANE_REGEX] = 2,      [LANE_UPLOAD] = 2,
    };
    *turns = (struct turns){ PTHREAD_MUTEX_INITIALIZER };
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        turns->lanes[lane].width = widths[lane];
        TAILQ_INIT(&turns->lanes[lane].line);
    }
}

struct lane_counts turns_count(struct turns *turns, enum work_lane lane)
{
    pthread_mutex_lock(&turns->lock);
    struct lane_counts counts = turns->lanes[lane].counts;
    pthread_mutex_unlock(&turns->lock);
    return counts;
}

static bool has_gone(int socket)
{
    return poll(&(struct pollfd){ socket, POLLRDHUP }, 1, 0) > 0;
}

/* Hold the lock. */
static void pass_on(struct turns *turns, enum work_lane lane)
{
    struct waiter *next = TAILQ_FIRST(&turns->lanes[lane].line);
    if (!next) {
        turns->lanes[lane].counts.running--;
        return;
    }
    TAILQ_REMOVE(&turns->lanes[lane].line, next, link);
    next->has_turn = true;
    pthread_cond_signal(&next->called);
}

/* Hold the lock. */
static bool wait_in_line(struct turns *turns, enum work_lane lane, int socket)
{
    struct waiter waiter = { .called = PTHREAD_COND_INITIALIZER };
    struct lane_counts *counts = &turns->lanes[lane].counts;
    bool is_gone = false;
    TAILQ_INSERT_TAIL(&turns->lanes[lane].line, &waiter, link);
    counts->waiting++;
    while (!waiter.has_turn && !is_gone) {
        int64_t next = monotonic_ns() + TICK_NS;
        pthread_cond_clockwait(&waiter.called, &turns->lock, CLOCK_MONOTONIC,
                               &(struct timespec){ next / NS_PER_SECOND, next % NS_PER_SECOND });
        is_gone = has_gone(socket);
    }
    counts->waiting--;
    counts->dropped += is_gone;
    if (!waiter.has_turn)
        TAILQ_REMOVE(&turns->lanes[lane].line, &waiter, link);
    else if (is_gone)
        pass_on(turns, lane);
    pthread_cond_destroy(&waiter.called);
    return !is_gone;
}

bool turn_take(struct turn *turn, struct turns *turns, enum work_lane lane, int socket)
{
    if (lane == LANE_NONE)
        return true;
    pthread_mutex_lock(&turns->lock);
    bool is_free = turns->lanes[lane].counts.running < turns->lanes[lane].width;
    turns->lanes[lane].counts.running += is_free;
    bool taken = is_free || wait_in_line(turns, lane, socket);
    pthread_mutex_unlock(&turns->lock);
    if (taken)
        *turn = (struct turn){ turns, lane };
    return taken;
}

void turn_end(struct turn *turn)
{
    if (!turn->turns)
        return;
    pthread_mutex_lock(&turn->turns->lock);
    pass_on(turn->turns, turn->lane);
    pthread_mutex_unlock(&turn->turns->lock);
    turn->turns = NULL;
}
