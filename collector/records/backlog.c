#include "collector/records/backlog.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    SHORT_STACK_BYTES = 4096,
    THREAD_BUCKETS = 1024,
    MAX_CPUS = 1 << 16,
    SHORT_WAIT_NS = 1000000,
    SHORT_WAITS_IN_A_ROW = 8,
    BATCH_RECORDS =
        1024, /* small enough that a consumer that is behind still flushes and frees memory */
    WAKE_THRESHOLD = 512 << 10, /* the urgency at which the consumer is woken */
};

struct waiting {
    uint64_t time, arrival;
    struct record *record;
};

/* Records of one CPU that were dropped and are not yet reported. */
struct cpu_loss {
    uint64_t count, last_time;
};

struct backlog {
    size_t limit;
    const struct stack_roots *roots;
    atomic_size_t bytes;

    /* Only the draining thread uses these. */
    VEC(struct waiting) unordered;
    uint64_t arrivals, latest_time, dropped_wait_stacks;
    struct record dropped_samples;          /* only its members about the loss are set */
    VEC(struct cpu_loss) unreported_by_cpu; /* by CPU */
    uint64_t dropped_elsewhere;
    uint64_t
        wait_stack_times[THREAD_BUCKETS]; /* by tid; ahead of the clock for a thread that floods */

    pthread_mutex_t lock;
    pthread_cond_t released;
    record_vec ready;
    size_t taken; /* of those ready */
    uint64_t released_until;
    uint64_t urgency; /* of those ready */
    bool closed;

    uint64_t taken_until; /* only the consumer uses this */
};

struct backlog *backlog_new(size_t limit_bytes, const struct stack_roots *roots)
{
    struct backlog *backlog = calloc(1, sizeof *backlog);
    if (!backlog)
        return NULL;
    backlog->limit = limit_bytes;
    backlog->roots = roots;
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
    vec_free(&backlog->unreported_by_cpu);
    vec_free(&backlog->ready);
    pthread_cond_destroy(&backlog->released);
    pthread_mutex_destroy(&backlog->lock);
    free(backlog);
}

static bool enqueue(struct backlog *backlog, const struct record *record)
{
    struct waiting waiting = { record->time, backlog->arrivals++, record_clone(record) };
    if (!waiting.record || !vec_push(&backlog->unordered, waiting)) {
        free(waiting.record);
        return false;
    }
    backlog->bytes += waiting.record->footprint;
    return true;
}

/* Stacks of threads that switch very often are dropped first, so that they do not crowd out those
 * of threads that rarely switch and whose waits are long. A stack that was read from a blocked
 * thread is dropped last, because it cannot be read again. */
static void add_wait_stack(struct backlog *backlog, const struct record *record, size_t bytes)
{
    uint64_t *due = &backlog->wait_stack_times[record->tid % THREAD_BUCKETS];
    bool is_frequent = *due > record->time + SHORT_WAITS_IN_A_ROW * (uint64_t)SHORT_WAIT_NS;
    if (!is_frequent)
        *due = MAX(*due, record->time) + SHORT_WAIT_NS;
    size_t eighths = record->sample.while_blocked ? 6 : is_frequent ? 2 : 4;
    if (bytes > backlog->limit / 8 * eighths || !enqueue(backlog, record))
        backlog->dropped_wait_stacks++;
}

static bool enqueue_task_loss(struct backlog *backlog, uint32_t cpu, uint64_t time, uint64_t count)
{
    return enqueue(backlog, &(struct record){ RECORD_LOST_TASK_RECORDS, .cpu = cpu, .time = time,
                                              .lost = count });
}

/* Once a CPU has lost a record, it loses all of them until the next release. Its loss is then one
 * interval, with a report at each end. */
static void add_task_record(struct backlog *backlog, const struct record *record, size_t bytes)
{
    uint32_t cpu = record->cpu;
    bool is_losing =
        cpu < backlog->unreported_by_cpu.count && backlog->unreported_by_cpu.items[cpu].last_time;
    if (!is_losing && bytes <= backlog->limit && enqueue(backlog, record))
        return;
    uint64_t count = record->kind == RECORD_LOST_TASK_RECORDS ? record->lost : 1;
    if (cpu >= MAX_CPUS ||
        !vec_resize(&backlog->unreported_by_cpu, MAX(backlog->unreported_by_cpu.count, cpu + 1))) {
        backlog->dropped_elsewhere += count;
        return;
    }
    if (!is_losing)
        enqueue_task_loss(backlog, cpu, record->time, 0);
    struct cpu_loss *unreported = &backlog->unreported_by_cpu.items[cpu];
    *unreported =
        (struct cpu_loss){ unreported->count + count, MAX(unreported->last_time, record->time) };
}

static void count_dropped_samples(struct backlog *backlog, uint64_t count, uint64_t since,
                                  uint64_t until)
{
    if (!count)
        return;
    backlog->dropped_samples.lost += count;
    record_widen_loss(&backlog->dropped_samples, since, until);
}

/* Half the limit is for complete samples, a quarter for shortened ones, and the rest for the
 * records that are needed to interpret later samples. */
void backlog_add(struct backlog *backlog, const struct record *record)
{
    size_t bytes = backlog->bytes;
    backlog->latest_time = MAX(backlog->latest_time, record->time);
    struct record kept = *record;
    if (record->kind == RECORD_SAMPLE || record->kind == RECORD_WAIT_STACK ||
        record->kind == RECORD_WAKER_STACK)
        stack_roots_trim(backlog->roots, kept.tid, &kept.sample);
    if (record->kind == RECORD_SAMPLE) {
        if (bytes > backlog->limit / 2 && kept.sample.stack_size > SHORT_STACK_BYTES) {
            kept.sample.stack_size = SHORT_STACK_BYTES;
            kept.sample.stack_shortened = true;
        }
        if (bytes > backlog->limit / 4 * 3 || !enqueue(backlog, &kept))
            count_dropped_samples(backlog, 1, record->time, record->time);
    } else if (record->kind == RECORD_WAIT_STACK) {
        add_wait_stack(backlog, &kept, bytes);
    } else if (record->kind == RECORD_WAKER_STACK) {
        if (bytes <= backlog->limit / 4) /* The wake-up itself has a record of its own. */
            enqueue(backlog, &kept);
    } else if (record->kind == RECORD_PROCESS) {
        if (bytes <= backlog->limit) /* No later record depends on it. */
            enqueue(backlog, record);
    } else if (record->kind == RECORD_LOST_SAMPLES) {
        count_dropped_samples(backlog, record->lost, record->lost_since, record->lost_until);
    } else if (record->kind == RECORD_PAUSE || record->kind == RECORD_RESUME ||
               record->kind == RECORD_END) {
        enqueue(backlog, record); /* These are rare, and a lost one could not be recovered. */
    } else if (record->kind != RECORD_IGNORED) {
        add_task_record(backlog, record, bytes);
    }
}

uint64_t backlog_dropped_wait_stacks(const struct backlog *backlog)
{
    return backlog->dropped_wait_stacks;
}

static void report_dropped(struct backlog *backlog)
{
    struct record samples = backlog->dropped_samples;
    samples.kind = RECORD_LOST_SAMPLES;
    samples.cpu = UINT32_MAX;
    samples.time = backlog->latest_time;
    if (samples.lost && enqueue(backlog, &samples))
        backlog->dropped_samples = (struct record){ 0 };
    if (backlog->dropped_elsewhere &&
        enqueue_task_loss(backlog, UINT32_MAX, backlog->latest_time, backlog->dropped_elsewhere))
        backlog->dropped_elsewhere = 0;
}

static void report_cpu_losses(struct backlog *backlog)
{
    for (uint32_t cpu = 0; cpu < backlog->unreported_by_cpu.count; cpu++) {
        struct cpu_loss *unreported = &backlog->unreported_by_cpu.items[cpu];
        if (unreported->last_time &&
            enqueue_task_loss(backlog, cpu, unreported->last_time, unreported->count))
            *unreported = (struct cpu_loss){ 0 };
    }
}

static int compare_waiting(const void *left, const void *right)
{
    const struct waiting *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->arrival, b->arrival);
}

static size_t urgency_of(const struct record *record)
{
    bool can_wait = record->kind == RECORD_PROCESS ||
                    (record->kind == RECORD_SAMPLE && record->sample.stack_trimmed);
    return can_wait ? record->footprint : WAKE_THRESHOLD;
}

static void release(struct backlog *backlog, uint64_t time, bool closing)
{
    if (closing || backlog->bytes <= backlog->limit)
        report_dropped(backlog);
    report_cpu_losses(backlog);
    vec_sort(&backlog->unordered, compare_waiting);
    struct waiting *waiting = backlog->unordered.items;
    size_t count = 0;

    pthread_mutex_lock(&backlog->lock);
    while (count < backlog->unordered.count && waiting[count].time < time &&
           vec_push(&backlog->ready, waiting[count].record))
        backlog->urgency += urgency_of(waiting[count++].record);
    bool should_wake = closing || backlog->urgency >= WAKE_THRESHOLD;
    backlog->released_until = time;
    backlog->closed = closing;
    pthread_mutex_unlock(&backlog->lock);
    if (should_wake)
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
    while (backlog->urgency < WAKE_THRESHOLD && !backlog->closed &&
           pthread_cond_timedwait(&backlog->released, &backlog->lock, &until) == 0)
        continue;
    bool more = ready->count > 0 || !backlog->closed;
    while (backlog->taken < ready->count && records->count < BATCH_RECORDS &&
           vec_push(records, ready->items[backlog->taken]))
        backlog->taken++;
    backlog->taken_until = backlog->taken < ready->count ? ready->items[backlog->taken]->time
                                                         : backlog->released_until;
    bool lacks_memory = records->count == 0 && backlog->taken < ready->count;
    if (backlog->taken > ready->count / 2 || lacks_memory) {
        ready->count -= backlog->taken;
        memmove(ready->items, ready->items + backlog->taken, ready->count * sizeof *ready->items);
        backlog->taken = 0;
    }
    if (lacks_memory) { /* swapping the vectors needs no allocation */
        record_vec empty = *records;
        *records = *ready;
        *ready = empty;
        backlog->taken_until = backlog->released_until;
    }
    if (backlog->taken == ready->count)
        backlog->urgency = 0;
    pthread_mutex_unlock(&backlog->lock);
    return more;
}

bool backlog_is_filling(const struct backlog *backlog)
{
    return backlog->bytes > backlog->limit / 8;
}

uint64_t backlog_taken_until(const struct backlog *backlog)
{
    return backlog->taken_until;
}
