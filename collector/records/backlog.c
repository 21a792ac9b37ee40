#include "collector/records/backlog.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    SHORT_STACK_BYTES = 4096,
    BATCH_RECORDS = 1024, /* so that the taker can flush, and room comes back, while behind */
};

struct waiting {
    uint64_t time, arrival;
    struct record *record;
};

struct backlog {
    size_t limit;
    atomic_size_t bytes;

    /* The draining thread's own. */
    VEC(struct waiting) unordered;
    uint64_t arrivals, latest_time, dropped_samples, dropped_task_records;

    pthread_mutex_t lock;
    pthread_cond_t released;
    record_vec ready;
    size_t taken; /* of those ready */
    bool closed;
};

struct backlog *backlog_new(size_t limit_bytes)
{
    struct backlog *backlog = calloc(1, sizeof *backlog);
    if (!backlog)
        return NULL;
    backlog->limit = limit_bytes;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&backlog->released, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&backlog->lock, NULL);
    return backlog;
}

void backlog_free(struct backlog *backlog)
{
    if (!backlog)
        return;
    vec_each(waiting, &backlog->unordered)
        free(waiting->record);
    for (size_t i = backlog->taken; i < backlog->ready.count; i++)
        free(backlog->ready.items[i]);
    vec_free(&backlog->unordered);
    vec_free(&backlog->ready);
    pthread_cond_destroy(&backlog->released);
    pthread_mutex_destroy(&backlog->lock);
    free(backlog);
}

static bool keep(struct backlog *backlog, const struct record *record)
{
    struct waiting waiting = { record->time, backlog->arrivals++, record_clone(record) };
    if (!waiting.record || !vec_push(&backlog->unordered, waiting)) {
        free(waiting.record);
        return false;
    }
    backlog->bytes += waiting.record->footprint;
    return true;
}

/* Half the limit is for whole samples, a quarter for shortened ones, and the rest for the records
 * without which later samples would be misread. */
void backlog_add(struct backlog *backlog, const struct record *record)
{
    size_t bytes = backlog->bytes;
    backlog->latest_time = MAX(backlog->latest_time, record->time);
    if (record->kind == RECORD_SAMPLE) {
        struct record kept = *record;
        if (bytes > backlog->limit / 2 && kept.sample.stack_size > SHORT_STACK_BYTES) {
            kept.sample.stack_size = SHORT_STACK_BYTES;
            kept.sample.stack_shortened = true;
        }
        backlog->dropped_samples += bytes > backlog->limit / 4 * 3 || !keep(backlog, &kept);
    } else if (record->kind == RECORD_LOST_SAMPLES) {
        backlog->dropped_samples += record->lost;
    } else if (record->kind == RECORD_LOST_TASK_RECORDS) {
        backlog->dropped_task_records += record->lost;
    } else if (record->kind != RECORD_IGNORED) {
        backlog->dropped_task_records += bytes > backlog->limit || !keep(backlog, record);
    }
}

static void report_dropped(struct backlog *backlog, enum record_kind kind, uint64_t *count)
{
    struct record loss = { .kind = kind, .time = backlog->latest_time, .lost = *count };
    if (*count && keep(backlog, &loss))
        *count = 0;
}

static int compare_waiting(const void *left, const void *right)
{
    const struct waiting *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->arrival, b->arrival);
}

static void release(struct backlog *backlog, uint64_t time, bool closing)
{
    if (closing || backlog->bytes <= backlog->limit) {
        report_dropped(backlog, RECORD_LOST_SAMPLES, &backlog->dropped_samples);
        report_dropped(backlog, RECORD_LOST_TASK_RECORDS, &backlog->dropped_task_records);
    }
    if (backlog->unordered.count == 0 && !closing)
        return;
    vec_sort(&backlog->unordered, compare_waiting);
    struct waiting *waiting = backlog->unordered.items;
    size_t count = 0;

    pthread_mutex_lock(&backlog->lock);
    while (count < backlog->unordered.count && waiting[count].time < time &&
           vec_push(&backlog->ready, waiting[count].record))
        count++;
    backlog->closed = closing;
    pthread_mutex_unlock(&backlog->lock);
    pthread_cond_signal(&backlog->released);

    backlog->unordered.count -= count;
    if (count)
        memmove(waiting, waiting + count, backlog->unordered.count * sizeof *waiting);
}

void backlog_release(struct backlog *backlog, uint64_t time)
{
    release(backlog, time, false);
}

void backlog_close(struct backlog *backlog)
{
    release(backlog, UINT64_MAX, true);
}

bool backlog_take(struct backlog *backlog, record_vec *records, int64_t deadline)
{
    size_t freed = 0;
    vec_each(record, records)
        freed += (*record)->footprint;
    records_clear(records);
    backlog->bytes -= freed;

    struct timespec until = { deadline / NS_PER_SECOND, deadline % NS_PER_SECOND };
    record_vec *ready = &backlog->ready;
    pthread_mutex_lock(&backlog->lock);
    while (ready->count == 0 && !backlog->closed &&
           pthread_cond_timedwait(&backlog->released, &backlog->lock, &until) == 0)
        continue;
    bool more = ready->count > 0 || !backlog->closed;
    while (backlog->taken < ready->count && records->count < BATCH_RECORDS &&
           vec_push(records, ready->items[backlog->taken]))
        backlog->taken++;
    if (backlog->taken > ready->count / 2) {
        ready->count -= backlog->taken;
        memmove(ready->items, ready->items + backlog->taken, ready->count * sizeof *ready->items);
        backlog->taken = 0;
    }
    pthread_mutex_unlock(&backlog->lock);
    return more;
}
