/* Carries records from any thread to the drain thread, which alone may add to the backlog. The lock
 * is held only to move pointers, so the drain thread does not wait for the sender's work. */
#pragma once

#include "collector/records/backlog.h"

#include <pthread.h>

struct outbox {
    pthread_mutex_t lock;
    record_vec records;
    size_t bytes;
    uint64_t drained_until;
    record_vec spare; /* belongs to the drain thread, which swaps it with `records` */
};

#define OUTBOX_INIT ((struct outbox){ .lock = PTHREAD_MUTEX_INITIALIZER })

void outbox_free(struct outbox *outbox);

/* Adds a copy of the record. Returns false if there is no space, or if the record is too late
 * because the outbox has been drained past its time. A record whose time is 0 gets the current
 * time, and so is never late. */
bool outbox_post(struct outbox *outbox, const struct record *record);
/* Moves all records to the backlog, and rejects any older than `time` from now on. */
void outbox_drain(struct outbox *outbox, struct backlog *backlog, uint64_t time);
