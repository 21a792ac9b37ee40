#include "collector/perf_data/replay_queue.h"

enum { BATCH_BYTES = 4 << 20 };

static void *run_replay_thread(void *context)
{
    struct replay_queue *queue = context;
    pthread_setname_np(pthread_self(), "hearth-ingest");
    pthread_mutex_lock(&queue->lock);
    while (!queue->closed && !queue->failed) {
        if (queue->replayed == queue->sent) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        struct record_batch *batch = &queue->batches[queue->replayed % QUEUED_BATCHES];
        bool is_behind = queue->sent - queue->replayed > 1;
        pthread_mutex_unlock(&queue->lock);
        bool replayed =
            replay_records(queue->replay, batch->records, batch->count, is_behind, &queue->failure);
        pthread_mutex_lock(&queue->lock);
        queue->failed = !replayed;
        queue->replayed++;
        pthread_cond_signal(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void start_thread(struct replay_queue *queue)
{
    queue->may_use_thread = false;
    queue->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    queue->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    queue->has_thread = pthread_create(&queue->thread, NULL, run_replay_thread, queue) == 0;
}

static void empty_batch(struct replay_queue *queue, struct record_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        time_order_leave(queue->order, batch->blocks[i]);
    queue->bytes -= batch->bytes;
    batch->count = batch->bytes = 0;
}

/* Sends the batch that is being filled, and waits until at most `allowed` are left to replay. */
static bool send_batch(struct replay_queue *queue, size_t allowed, struct error *err)
{
    struct record_batch *batch = &queue->batches[queue->sent % QUEUED_BATCHES];
    if (!queue->has_thread) {
        queue->replayed = ++queue->sent;
        return replay_records(queue->replay, batch->records, batch->count, false, err);
    }
    pthread_mutex_lock(&queue->lock);
    queue->sent++;
    pthread_cond_signal(&queue->changed);
    while (queue->sent - queue->replayed > allowed && !queue->failed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool failed = queue->failed;
    pthread_mutex_unlock(&queue->lock);
    if (failed)
        *err = queue->failure;
    return !failed;
}

/* A batch is emptied only when its turn comes again. What the order holds then does not depend on
 * the threads' timing, and so neither does the moment at which it is full. */
static bool next_batch(struct replay_queue *queue, size_t allowed, struct error *err)
{
    if (!send_batch(queue, allowed, err))
        return false;
    empty_batch(queue, &queue->batches[queue->sent % QUEUED_BATCHES]);
    return true;
}

bool replay_queue_add(struct replay_queue *queue, struct record *record, struct error *err)
{
    struct record_batch *batch = &queue->batches[queue->sent % QUEUED_BATCHES];
    batch->blocks[batch->count] = time_order_block_of(record);
    batch->records[batch->count++] = record;
    batch->bytes += record->footprint;
    queue->bytes += record->footprint;
    if (batch->count < BATCH_RECORDS && batch->bytes < BATCH_BYTES)
        return true;
    if (queue->may_use_thread)
        start_thread(queue);
    return next_batch(queue, QUEUED_BATCHES - 1, err);
}

bool replay_queue_drain(struct replay_queue *queue, struct error *err)
{
    return next_batch(queue, 0, err);
}

void replay_queue_free(struct replay_queue *queue)
{
    if (queue->has_thread) {
        pthread_mutex_lock(&queue->lock);
        queue->closed = true;
        pthread_cond_signal(&queue->changed);
        pthread_mutex_unlock(&queue->lock);
        pthread_join(queue->thread, NULL);
        queue->has_thread = false;
    }
    for (size_t i = 0; i < QUEUED_BATCHES; i++)
        empty_batch(queue, &queue->batches[i]);
}
