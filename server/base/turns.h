/* Bounds how much work runs at once, and with that its memory. Each kind has a lane of its own, so
 * work waits only for work of its own weight. Any thread may call these. */
#pragma once

#include "core/base/macros.h"

#include <pthread.h>
#include <sys/queue.h>

enum work_lane {
    LANE_SMALL, /* these four are queries, by the size of their profiles */
    LANE_MEDIUM,
    LANE_LARGE,
    LANE_HUGE,
    LANE_REGEX, /* a query that only its pattern may make slow */
    LANE_UPLOAD,
    LANE_COUNT,
    LANE_NONE = LANE_COUNT,
};

extern const char *const lane_names[LANE_COUNT];

/* The lane for a query on profiles that take this much memory. */
enum work_lane lane_for_size(int64_t memory_bytes);

struct lane_counts {
    uint64_t running, waiting, dropped;
};

struct turns {
    pthread_mutex_t lock;
    struct {
        uint64_t width;
        struct lane_counts counts;
        TAILQ_HEAD(, waiter) line;
    } lanes[LANE_COUNT];
};

void turns_init(struct turns *turns, unsigned cpus);
struct lane_counts turns_count(struct turns *turns, enum work_lane lane);

/* Zero-initialise it. */
struct turn {
    struct turns *turns;
    enum work_lane lane;
};

/* Waits in line. Gives false if the client at the socket goes away meanwhile. */
bool turn_take(struct turn *turn, struct turns *turns, enum work_lane lane, int socket) MUST_CHECK;
void turn_end(struct turn *turn); /* for SCOPED */
