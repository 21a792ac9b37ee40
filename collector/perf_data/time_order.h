/* Puts records in time order. perf writes a stretch of each CPU's ring in turn, so they arrive as
 * ordered runs, which are merged. Records of the same time keep the order in which they came. */
#pragma once

#include "collector/records/record.h"

struct record_run {
    uint64_t time, arrival;
    struct waiting_record *first;
};

/* Zero-initialised means empty. */
struct time_order {
    VEC(struct record_run) heap;
    struct waiting_record *last; /* of the newest run, while it waits */
    struct record_block *filling, *lent;
    uint64_t runs, latest_time;
    size_t bytes; /* held */
};

/* Keeps a clone. False when memory runs out. */
bool time_order_add(struct time_order *order, const struct record *record) MUST_CHECK;
/* The earliest record, valid until the next is taken; NULL if none is as early as `time`. */
struct record *time_order_take(struct time_order *order, uint64_t time);
void time_order_free(struct time_order *order);
