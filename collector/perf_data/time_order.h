/* Sorts records by time. perf writes a part of each CPU's ring in turn, so they arrive as sorted
 * runs, which are merged. Records with the same time keep their order. */
#pragma once

#include "collector/records/record.h"

struct record_run {
    uint64_t time, arrival;
    struct waiting_record *first;
};

/* Zero-initialised means empty. */
struct time_order {
    VEC(struct record_run) heap;
    struct waiting_record *last;      /* of the newest run, while it waits */
    struct waiting_record *recent[8]; /* a ring of those added since one was taken */
    size_t recent_count;
    struct record_block *filling;
    uint64_t runs, latest_time;
    size_t bytes; /* in all blocks */
};

/* Keeps a clone. Returns false if memory runs out. */
bool time_order_add(struct time_order *order, const struct record *record) MUST_CHECK;
/* Returns the earliest record, or NULL if all are later than `time`. */
struct record *time_order_take(struct time_order *order, uint64_t time);
/* Returns a clone that skips the queue, or NULL if memory runs out. */
struct record *time_order_keep(struct time_order *order, const struct record *record);
/* What either of those returned is valid until its block is left. */
struct record_block *time_order_block_of(const struct record *record);
void time_order_leave(struct time_order *order, struct record_block *block);
void time_order_free(struct time_order *order);
