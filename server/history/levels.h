/* The sizes and kinds of roll-ups. Their numbers are stored. */
#pragma once

#include "core/history/sum/sum.h"
#include "server/history/history.h"

/* Level 0 is the segments. A window of any other begins at a multiple of its length, in UTC. The
 * levels between minutes, hours and days keep a range of any length to a few dozen windows. */
enum { LEVEL_COUNT = 7, MINUTE_LEVEL = 1, TOP_LEVEL = LEVEL_COUNT - 1 };

static const struct level {
    int64_t length;
    int64_t bin; /* of its totals */
    unsigned keep;
} levels[LEVEL_COUNT] = {
    { 1, 1, KEEP_SEGMENTS },
    { NS_PER_MINUTE, NS_PER_SECOND, KEEP_MINUTES },
    { 10 * NS_PER_MINUTE, 10 * NS_PER_SECOND, KEEP_MINUTES },
    { NS_PER_HOUR, NS_PER_MINUTE, KEEP_HOURS },
    { 6 * NS_PER_HOUR, 5 * NS_PER_MINUTE, KEEP_HOURS },
    { NS_PER_DAY, 30 * NS_PER_MINUTE, KEEP_DAYS },
    { 7 * NS_PER_DAY, 3 * NS_PER_HOUR, KEEP_DAYS },
};

/* Those of hosts have all labels, and are sharded by host. Those of the fleet lack the labels that
 * grow with it, and their stacks are sharded by service. */
enum rollup_kind {
    HOST_STACKS = 0,
    HOST_TOTALS = 1,
    HOST_SNAPSHOTS = 2,
    FLEET_STACKS = 3,
    FLEET_TOTALS = 4,
    KIND_COUNT,
};

/* These take times that are not negative. */
static inline int64_t round_down(int64_t time, int64_t length)
{
    return time - time % length;
}

static inline int64_t round_up(int64_t time, int64_t length)
{
    return round_down(time + length - 1, length);
}

static inline struct period round_out(struct period period, int64_t length)
{
    return (struct period){ round_down(period.from, length), round_up(period.to, length) };
}

static inline bool is_of_fleet(enum rollup_kind kind)
{
    return kind == FLEET_STACKS || kind == FLEET_TOTALS;
}

static inline bool is_totals(enum rollup_kind kind)
{
    return kind == HOST_TOTALS || kind == FLEET_TOTALS;
}

/* How to add up the roll-up of a window. */
static inline struct sum_options rollup_options(enum rollup_kind kind, unsigned level,
                                                int64_t start)
{
    enum sum_form form = kind == HOST_SNAPSHOTS ? SUM_SNAPSHOTS : SUM_STACKS;
    return (struct sum_options){ .form = is_totals(kind) ? SUM_TOTALS : form,
                                 .is_rollup = true,
                                 .drops_instances = is_of_fleet(kind),
                                 .period = { start, start + levels[level].length },
                                 .bin = levels[level].bin };
}
