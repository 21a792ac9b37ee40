#include "collector/sources/outbox.h"

#include "core/base/io.h"

enum { MAX_BYTES = 16 << 20 };

void outbox_free(struct outbox *outbox)
{
    records_clear(&outbox->records);
    vec_free(&outbox->records);
    vec_free(&outbox->spare);
    pthread_mutex_destroy(&outbox->lock);
}

bool outbox_post(struct outbox *outbox, const struct record *record)
{
    struct record *clone = record_clone(record);
    if (!clone)
        return false;
    pthread_mutex_lock(&outbox->lock);
    if (!clone->time)
        clone->time = (uint64_t)monotonic_ns();
    bool posted = clone->time >= outbox->drained_until && outbox->bytes < MAX_BYTES &&
                  vec_push(&outbox->records, clone);
    if (posted)
        outbox->bytes += clone->footprint;
    pthread_mutex_unlock(&outbox->lock);
    if (!posted)
        free(clone);
    return posted;
}

void outbox_drain(struct outbox *outbox, struct backlog *backlog, uint64_t time)
{
    pthread_mutex_lock(&outbox->lock);
    record_vec records = outbox->records;
    outbox->records = outbox->spare;
    outbox->bytes = 0;
    outbox->drained_until = time;
    pthread_mutex_unlock(&outbox->lock);
    vec_each(record, &records)
        backlog_add(backlog, *record);
    records_clear(&records);
    outbox->spare = records;
}
