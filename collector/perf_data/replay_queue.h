/* Passes ordered records to the replay in batches. For a large file the replay gets a thread of its
 * own, so that reading, decompressing and ordering go on meanwhile. */
#pragma once

#include "collector/perf_data/replay.h"
#include "collector/perf_data/time_order.h"

#include <pthread.h>

enum { QUEUED_BATCHES = 4, BATCH_RECORDS = 2048 };

struct record_batch {
    struct record *records[BATCH_RECORDS];
    struct record_block *blocks[BATCH_RECORDS]; /* the records leave the cache meanwhile */
    size_t count, bytes;
};

/* Set the first three members in a zeroed one. */
struct replay_queue {
    struct replay *replay;
    struct time_order *order; /* owns the records, and gets them back on the caller's thread */
    bool may_use_thread;

    size_t bytes; /* of the records that the order has not got back */
    struct record_batch batches[QUEUED_BATCHES];

    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    size_t sent, replayed; /* batches */
    bool failed, closed;
    struct error failure;
};

/* Takes a record from time_order_take or time_order_keep. Fails if an earlier one did. */
bool replay_queue_add(struct replay_queue *queue, struct record *record, struct error *err)
    MUST_CHECK;
/* Returns once all records are replayed. Until the next is added, the caller may use the replay,
 * and change its metadata and profile. */
bool replay_queue_drain(struct replay_queue *queue, struct error *err) MUST_CHECK;
void replay_queue_free(struct replay_queue *queue);
