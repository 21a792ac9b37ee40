/* The source of what the kernel's records lack: the stacks of blocked threads, where no perf event
 * provides them, and the states of threads that have not switched since recording began. A watcher
 * thread reads both from outside the target.
 *
 * A read is valid only if the rings show no switch of that thread from the start of the read to its
 * end. The kernel writes a switch before the thread runs again, so the whole read then fell within
 * one wait. */
#include "collector/sources/blocked/poll_rate.h"
#include "collector/sources/blocked/ptrace_notices.h"
#include "collector/sources/blocked/thread_list.h"
#include "collector/sources/late/chain_reader.h"
#include "collector/sources/outbox.h"
#include "collector/sources/perf/ring_peek.h"
#include "collector/sources/perf/sampler.h"
#include "collector/sources/priority.h"
#include "collector/sources/source.h"
#include "core/base/io.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

enum {
    MIN_WAIT_NS = 20 * 1000, /* most shorter waits would end during the read */
    /* When the kernel's wait stacks are skipped or lost, the watcher is a fallback for a while. It
     * reads only the longer waits, since the kernel's stacks are a fair sample of the rest. */
    FALLBACK_DURATION_NS = 2 * NS_PER_SECOND,
    FALLBACK_INTERVAL_NS = 2 * NS_PER_MS,
    FORK_INTERVAL_NS = 50 * NS_PER_MS,
    RETRY_DENIED_NS = NS_PER_SECOND,
    MIN_RESCAN_INTERVAL_NS = 200 * NS_PER_MS,
    RESCAN_TIME_DIVISOR = 20, /* rescans take at most this fraction of the time */
    STATE_TRIES = 3,
};

struct watcher {
    struct recording *recording;
    bool reads_found_stacks; /* of the threads that a scan finds blocked */
    bool kernel_lacks_stacks, reads_kernel_stacks;
    pthread_t thread;
    bool is_started;
    int wake_fd, yama_scope;
    atomic_bool stops;
    atomic_bool wants_scan;   /* at once */
    atomic_bool wants_rescan; /* as soon as the limit on rescans allows */
    _Atomic int64_t fallback_until;
    atomic_bool kernel_lacks_chains; /* in its wait stacks, so every wait is read */
    atomic_uint denials;             /* a bit for each enum read_result */
    struct outbox outbox;
    struct followed followed;

    /* Only the drain thread uses these. */
    uint64_t lost_records, lost_wait_stacks;

    /* Only the ingest thread uses this. */
    unsigned reported_denials;

    /* Only the watcher thread uses these. */
    struct ring_peek peek;
    struct wait_queue queue;
    u32_vec exited;
    struct poll_rate rate;
    bool follows_waits;
    int64_t next_rescan;
    struct {
        uint32_t tid;
        uint64_t ended;
        bool switched;
    } read; /* the one being validated */
    struct stack_reader reader;
    struct chain_reader chains;
};

static void note_record(void *context, const struct record *record)
{
    struct watcher *watcher = context;
    if (record->kind != RECORD_FORK && record->tid == watcher->read.tid)
        watcher->read.switched |= record->time <= watcher->read.ended;
    if (record->kind == RECORD_SWITCH && watcher->follows_waits)
        poll_rate_note_wait(&watcher->rate,
                            (int64_t)wait_queue_note_switch(&watcher->queue, record));
    else if (record->kind == RECORD_FORK && watcher->recording->target.kind != TARGET_CPUS)
        wait_queue_add_thread(&watcher->queue, record->pid, record->tid);
    else if (record->kind == RECORD_EXIT && !vec_push(&watcher->exited, record->tid))
        wait_queue_remove_thread(&watcher->queue, record->tid);
}

/* Returns false if records may have been missed. Exits are applied last, because a thread's fork
 * may be in a later ring than its exit. */
static bool follow_rings(struct watcher *watcher, enum peek_scope scope)
{
    bool complete = ring_peek_follow(&watcher->peek, scope, note_record, watcher);
    vec_each(tid, &watcher->exited)
        wait_queue_remove_thread(&watcher->queue, *tid);
    watcher->exited.count = 0;
    if (!complete && watcher->follows_waits)
        watcher->wants_rescan = true;
    return complete;
}

static void catch_up(struct watcher *watcher)
{
    follow_rings(watcher, watcher->follows_waits ? PEEK_SWITCHES_TOO : PEEK_TASKS);
}

enum validity { VALID, THREAD_SWITCHED, TRY_AGAIN };

/* Checks that the thread did not switch during a read, and sets the record's time. Follow the rings
 * just before the read, and call this just after it. */
static enum validity validate_read(struct watcher *watcher, struct record *record)
{
    record->time = (uint64_t)monotonic_ns();
    watcher->read.tid = record->tid;
    watcher->read.ended = record->time;
    watcher->read.switched = false;
    bool complete = follow_rings(watcher, PEEK_SWITCHES_TOO);
    if (watcher->read.switched)
        return THREAD_SWITCHED;
    return complete ? VALID : TRY_AGAIN;
}

/* If the read turns out to be valid, the thread was blocked throughout. */
static void read_chain(struct watcher *watcher, struct record *record)
{
    struct chain_process process;
    if (!followed_find(&watcher->followed, record->pid, &process))
        return;
    chain_reader_read(&watcher->chains, &process, record);
    if (record->sample.interpreter.origin != CHAIN_NOT_READ)
        record->sample.interpreter.origin = CHAIN_AT_SAMPLE;
}

/* Returns false if the wait has to be read again. */
static bool read_wait(struct watcher *watcher, uint32_t pid, uint32_t tid)
{
    struct record record = { .kind = RECORD_WAIT_STACK, .pid = pid, .tid = tid };
    enum read_result result =
        stack_reader_read(&watcher->reader, &record, watcher->reads_kernel_stacks);
    if (result == READ_OK)
        read_chain(watcher, &record);
    enum validity validity = validate_read(watcher, &record);
    if (result == READ_OK)
        return validity == THREAD_SWITCHED ||
               (validity == VALID && outbox_post(&watcher->outbox, &record));
    struct watched_thread *thread = wait_queue_find_thread(&watcher->queue, tid);
    if (thread && result >= READ_NOT_OURS && validity == VALID) {
        watcher->denials |= 1u << result;
        thread->denied_until = record.time + RETRY_DENIED_NS;
    }
    return true;
}

/* Following the rings may move or remove the thread, so it is looked up after each time. */
static void read_wait_or_requeue(struct watcher *watcher, uint32_t tid)
{
    catch_up(watcher);
    struct watched_thread *thread = wait_queue_find_thread(&watcher->queue, tid);
    if (!thread || !thread->is_blocked || read_wait(watcher, thread->pid, tid))
        return;
    thread = wait_queue_find_thread(&watcher->queue, tid);
    if (thread && thread->is_blocked)
        wait_queue_push(&watcher->queue, thread);
}

static bool reads_every_wait(const struct watcher *watcher)
{
    return watcher->kernel_lacks_stacks || watcher->kernel_lacks_chains;
}

static void read_waits(struct watcher *watcher)
{
    bool is_fallback = watcher->follows_waits && !reads_every_wait(watcher);
    int64_t min_wait = is_fallback ? FALLBACK_INTERVAL_NS : MIN_WAIT_NS;
    for (int64_t now = monotonic_ns(); poll_rate_allows_read(&watcher->rate) && !watcher->stops;) {
        struct watched_thread *thread = wait_queue_pop(&watcher->queue, (uint64_t)(now - min_wait));
        if (!thread)
            return;
        if ((uint64_t)now < thread->denied_until)
            continue;
        read_wait_or_requeue(watcher, thread->tid);
        int64_t began = now;
        now = monotonic_ns();
        poll_rate_note_read(&watcher->rate, now - began);
    }
}

static void find_state(struct watcher *watcher, uint32_t pid, uint32_t tid)
{
    struct record record = { .kind = RECORD_THREAD_FOUND, .pid = pid, .tid = tid };
    for (int tries = 0; tries < STATE_TRIES; tries++) {
        catch_up(watcher);
        record.found.state = stack_reader_state(pid, tid);
        if (!record.found.state) {
            wait_queue_remove_thread(&watcher->queue, tid);
            return;
        }
        enum validity validity = validate_read(watcher, &record);
        if (validity == THREAD_SWITCHED)
            return;
        if (validity == VALID && outbox_post(&watcher->outbox, &record))
            break;
    }
    struct watched_thread *thread = wait_queue_find_thread(&watcher->queue, tid);
    if (thread && record.found.state != THREAD_RUNNING && watcher->reads_found_stacks) {
        thread->since = MAX(thread->since, record.time);
        wait_queue_push(&watcher->queue, thread);
    }
}

/* Reads all states before any stack, because a thread's time counts from when its state is
 * found. */
static void scan_threads(struct watcher *watcher)
{
    int64_t began = monotonic_ns();
    watcher->wants_rescan = false;
    thread_list_scan(&watcher->queue, &watcher->recording->target);
    SCOPED(vec_release) u64_vec threads = { 0 };
    vec_each(thread, &watcher->queue.threads)
        if (!vec_push(&threads, pair_key(thread->pid, thread->tid)))
            break;
    vec_each(thread, &threads)
        if (!watcher->stops)
            find_state(watcher, (uint32_t)(*thread >> 32), (uint32_t)*thread);
    int64_t now = monotonic_ns();
    watcher->next_rescan = now + MAX(MIN_RESCAN_INTERVAL_NS, (now - began) * RESCAN_TIME_DIVISOR);
}

static void sleep_or_wake(struct watcher *watcher, int64_t ns)
{
    struct pollfd wake = { watcher->wake_fd, POLLIN };
    eventfd_t count;
    if (ppoll(&wake, 1, &(struct timespec){ 0, ns }, NULL) > 0)
        eventfd_read(watcher->wake_fd, &count);
}

static void *run_watcher_thread(void *context)
{
    struct watcher *watcher = context;
    prctl(PR_SET_NAME, "hearth-waits");
    priority_wake_promptly();
    watcher->rate = poll_rate_begin(monotonic_ns());
    while (!watcher->stops) {
        int64_t now = monotonic_ns(), interval = poll_rate_advance(&watcher->rate, now);
        bool is_fallback = now < watcher->fallback_until;
        if (is_fallback && !watcher->follows_waits)
            watcher->wants_rescan = true;
        watcher->follows_waits = reads_every_wait(watcher) || is_fallback;
        catch_up(watcher);
        if (atomic_exchange(&watcher->wants_scan, false) ||
            (watcher->wants_rescan && now >= watcher->next_rescan))
            scan_threads(watcher);
        read_waits(watcher);
        if (!reads_every_wait(watcher))
            interval = is_fallback || watcher->queue.next < watcher->queue.waits.count
                           ? FALLBACK_INTERVAL_NS
                           : FORK_INTERVAL_NS;
        sleep_or_wake(watcher, interval);
    }
    return NULL;
}

static bool watcher_open(void **source, struct recording *recording, struct error *err)
{
    const struct switch_plan *plan = &recording->plan->switches;
    if (plan->level == SCHED_LEVEL_NONE)
        return true;
    struct watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher)
        return error_no_memory(err);
    *source = watcher;
    watcher->recording = recording;
    watcher->reads_found_stacks = plan->level == SCHED_LEVEL_WALL;
    watcher->kernel_lacks_stacks = plan->level == SCHED_LEVEL_WALL && !switch_plan_has_stacks(plan);
    watcher->reads_kernel_stacks = switch_plan_has_stacks(plan);
    watcher->yama_scope = yama_scope();
    watcher->outbox = OUTBOX_INIT;
    watcher->followed = FOLLOWED_INIT;
    watcher->wake_fd = eventfd(0, EFD_CLOEXEC);
    if (watcher->wake_fd < 0)
        return error_errno(err, "cannot create an eventfd");
    return ring_peek_open(&watcher->peek, &recording->sampler->rings, &plan->switches.attr) ||
           error_no_memory(err);
}

static bool watcher_start(void *source, struct error *err)
{
    struct watcher *watcher = source;
    const struct recording *recording = watcher->recording;
    /* Any other target may have threads that are blocked already. */
    watcher->wants_scan =
        recording->target.kind != TARGET_COMMAND && !recording->request->starts_paused;
    errno = pthread_create(&watcher->thread, NULL, run_watcher_thread, watcher);
    if (errno != 0)
        return error_errno(err, "cannot start a thread; check `ulimit -u`");
    watcher->is_started = true;
    return true;
}

static void watcher_set_paused(void *source, bool paused)
{
    struct watcher *watcher = source;
    if (paused)
        return;
    watcher->wants_scan = true;
    eventfd_write(watcher->wake_fd, 1);
}

/* Returns true if wait stacks were lost since the last call, or are being skipped. */
static bool kernel_misses_stacks(struct watcher *watcher)
{
    const struct sampler *sampler = watcher->recording->sampler;
    uint64_t lost = sampler->rings.lost[RING_WAIT_STACKS] +
                    backlog_dropped_wait_stacks(watcher->recording->backlog);
    bool misses = lost != watcher->lost_wait_stacks;
    watcher->lost_wait_stacks = lost;
    vec_each(budget, &sampler->budgets)
        misses |= budget->waits.is_spent;
    return misses;
}

static void watcher_drain(void *source, struct drain_pass *pass)
{
    struct watcher *watcher = source;
    if (kernel_misses_stacks(watcher) &&
        atomic_exchange(&watcher->fallback_until, pass->time + FALLBACK_DURATION_NS) < pass->time)
        eventfd_write(watcher->wake_fd, 1);
    outbox_drain(&watcher->outbox, watcher->recording->backlog, (uint64_t)pass->time);

    const uint64_t *lost = watcher->recording->sampler->rings.lost;
    uint64_t lost_records = lost[RING_TASKS] + lost[RING_SWITCHES];
    if (lost_records != watcher->lost_records)
        watcher->wants_rescan = true;
    watcher->lost_records = lost_records;
}

/* The waits that have been read so far lack their chains. */
static void watcher_follow_chains(void *source, uint32_t pid, const struct chain_layout *layout)
{
    struct watcher *watcher = source;
    const struct recording *recording = watcher->recording;
    bool has_chains = followed_set(&watcher->followed, pid, layout) > 0;
    watcher->kernel_lacks_chains =
        has_chains && watcher->reads_kernel_stacks && !recording->copies_chains;
    if (layout && watcher->reads_found_stacks) {
        watcher->wants_rescan = true;
        eventfd_write(watcher->wake_fd, 1);
    }
}

static void watcher_after_batch(void *source)
{
    struct watcher *watcher = source;
    if (ingest_take_short_wait_stack(watcher->recording->ingest))
        watcher->wants_rescan = true;
    unsigned unreported = watcher->denials & ~watcher->reported_denials;
    watcher->reported_denials |= unreported;
    for (unsigned result = READ_NOT_OURS; result <= READ_CALL_FILTERED; result++)
        if (unreported >> result & 1)
            add_ptrace_notice(watcher->recording->builder, result, watcher->yama_scope);
}

static void watcher_stop(void *source)
{
    struct watcher *watcher = source;
    watcher->stops = true;
    eventfd_write(watcher->wake_fd, 1);
    if (watcher->is_started)
        pthread_join(watcher->thread, NULL);
    outbox_drain(&watcher->outbox, watcher->recording->backlog, UINT64_MAX);
}

static void watcher_close(void *source)
{
    struct watcher *watcher = source;
    outbox_free(&watcher->outbox);
    vec_free(&watcher->exited);
    ring_peek_close(&watcher->peek);
    wait_queue_free(&watcher->queue);
    stack_reader_close(&watcher->reader);
    chain_reader_free(&watcher->chains);
    followed_free(&watcher->followed);
    close_fd(&watcher->wake_fd);
    free(watcher);
}

const struct source_type blocked_source = {
    .open = watcher_open,
    .start = watcher_start,
    .drain = watcher_drain,
    .set_paused = watcher_set_paused,
    .follow_chains = watcher_follow_chains,
    .after_batch = watcher_after_batch,
    .stop = watcher_stop,
    .close = watcher_close,
};
