#include "collector/blocked/watcher.h"

#include "collector/blocked/census.h"
#include "collector/blocked/denials.h"
#include "collector/blocked/pace.h"
#include "collector/blocked/ring_peek.h"
#include "collector/process/priority.h"
#include "core/base/io.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

enum {
    YOUNGEST_WAIT_NS = 20 * 1000, /* most of those below it would end during the read */
    STAND_IN_FOR_NS = 2 * NS_PER_SECOND,
    STAND_IN_INTERVAL_NS =
        2 * NS_PER_MS, /* the kernel's own stacks are a fair sample of the rest */
    FORK_INTERVAL_NS = 50 * NS_PER_MS,
    RETRY_DENIED_NS = NS_PER_SECOND,
    RESURVEY_NS = 200 * NS_PER_MS,
    RESURVEY_PART_OF_TIME = 20,
    STATE_TRIES = 3,
    OUTBOX_BYTES = 16 << 20,
};

struct watcher {
    struct watcher_options options;
    pthread_t thread;
    bool is_started;
    int wake_fd, yama_scope;
    atomic_bool stops, wants_survey, has_missed;
    _Atomic int64_t stands_in_until;
    atomic_uint denials; /* a bit for each enum probe_result */

    pthread_mutex_t lock; /* never held during a read */
    record_vec outbox;
    size_t outbox_bytes;
    uint64_t delivered_until;

    /* The draining thread's own. */
    record_vec delivered;
    uint64_t losses_seen;

    /* The watching thread's own. */
    struct ring_peek peek;
    struct roster roster;
    u32_vec exited;
    struct pace pace;
    bool follows_waits;
    int64_t next_resurvey;
    struct {
        uint32_t tid;
        uint64_t ended;
        bool switched;
    } read; /* the one being proved */
    struct probe probe;
};

static void note_record(void *context, const struct record *record)
{
    struct watcher *watcher = context;
    if (record->kind != RECORD_FORK && record->tid == watcher->read.tid)
        watcher->read.switched |= record->time <= watcher->read.ended;
    if (record->kind == RECORD_SWITCH && watcher->follows_waits)
        pace_note_wait(&watcher->pace, (int64_t)roster_note_switch(&watcher->roster, record));
    else if (record->kind == RECORD_FORK && watcher->options.target->kind != TARGET_CPUS)
        roster_add(&watcher->roster, record->pid, record->tid);
    else if (record->kind == RECORD_EXIT && !vec_push(&watcher->exited, record->tid))
        roster_remove(&watcher->roster, record->tid);
}

/* An exit waits for the end of the pass, because its fork may be in a later ring. */
static bool follow_rings(struct watcher *watcher, enum peek_scope scope)
{
    bool complete = ring_peek_follow(&watcher->peek, scope, note_record, watcher);
    vec_each(tid, &watcher->exited)
        roster_remove(&watcher->roster, *tid);
    watcher->exited.count = 0;
    if (!complete && watcher->follows_waits)
        watcher->has_missed = true;
    return complete;
}

static void catch_up(struct watcher *watcher)
{
    follow_rings(watcher, watcher->follows_waits ? PEEK_SWITCHES_TOO : PEEK_TASKS);
}

enum proof { PROVED, THREAD_SWITCHED, TRY_AGAIN };

/* Call it just after a read, before which the rings were followed. It sets the record's time. */
static enum proof prove(struct watcher *watcher, struct record *record)
{
    record->time = (uint64_t)monotonic_ns();
    watcher->read.tid = record->tid;
    watcher->read.ended = record->time;
    watcher->read.switched = false;
    bool complete = follow_rings(watcher, PEEK_SWITCHES_TOO);
    return watcher->read.switched ? THREAD_SWITCHED : complete ? PROVED : TRY_AGAIN;
}

/* False if later records have been released meanwhile, or there is no room. */
static bool post(struct watcher *watcher, const struct record *record)
{
    struct record *clone = record_clone(record);
    pthread_mutex_lock(&watcher->lock);
    bool posted = clone && record->time >= watcher->delivered_until &&
                  watcher->outbox_bytes < OUTBOX_BYTES && vec_push(&watcher->outbox, clone);
    watcher->outbox_bytes += posted ? clone->footprint : 0;
    pthread_mutex_unlock(&watcher->lock);
    if (!posted)
        free(clone);
    return posted;
}

/* False if the wait has to be read again. */
static bool read_wait(struct watcher *watcher, uint32_t pid, uint32_t tid)
{
    struct record record = { .kind = RECORD_WAIT_STACK, .pid = pid, .tid = tid };
    enum probe_result result =
        probe_stack(&watcher->probe, &record, watcher->options.reads_kernel_stacks);
    enum proof proof = prove(watcher, &record);
    if (result == PROBE_READ)
        return proof == THREAD_SWITCHED || (proof == PROVED && post(watcher, &record));
    struct watched_thread *thread = roster_find(&watcher->roster, tid);
    if (thread && result >= PROBE_NOT_OURS && proof == PROVED) {
        watcher->denials |= 1u << result;
        thread->denied_until = record.time + RETRY_DENIED_NS;
    }
    return true;
}

static void read_waits(struct watcher *watcher)
{
    bool stands_in = watcher->follows_waits && !watcher->options.reads_every_wait;
    int64_t youngest = stands_in ? STAND_IN_INTERVAL_NS : YOUNGEST_WAIT_NS;
    for (int64_t now = monotonic_ns(); pace_allows_read(&watcher->pace) && !watcher->stops;) {
        struct watched_thread *thread = roster_take(&watcher->roster, (uint64_t)(now - youngest));
        if (!thread)
            return;
        if ((uint64_t)now < thread->denied_until)
            continue;
        uint32_t tid = thread->tid;
        catch_up(watcher);
        thread = roster_find(&watcher->roster, tid);
        if (thread && thread->is_blocked && !read_wait(watcher, thread->pid, tid) &&
            (thread = roster_find(&watcher->roster, tid)) && thread->is_blocked)
            roster_queue(&watcher->roster, thread);
        int64_t began = now;
        now = monotonic_ns();
        pace_note_read(&watcher->pace, now - began);
    }
}

static void find_state(struct watcher *watcher, uint32_t pid, uint32_t tid)
{
    struct record record = { .kind = RECORD_THREAD_FOUND, .pid = pid, .tid = tid };
    for (int tries = 0; tries < STATE_TRIES; tries++) {
        catch_up(watcher);
        if (!(record.found.state = probe_state(&watcher->probe, pid, tid))) {
            roster_remove(&watcher->roster, tid);
            return;
        }
        enum proof proof = prove(watcher, &record);
        if (proof == THREAD_SWITCHED)
            return;
        if (proof == PROVED && post(watcher, &record))
            break;
    }
    struct watched_thread *thread = roster_find(&watcher->roster, tid);
    if (thread && record.found.state != THREAD_RUNNING && watcher->options.reads_found_stacks) {
        thread->since = MAX(thread->since, record.time);
        roster_queue(&watcher->roster, thread);
    }
}

/* All states come before any stack, since a thread's time counts from when its state is found. */
static void survey(struct watcher *watcher)
{
    int64_t began = monotonic_ns();
    watcher->has_missed = false;
    census_take(&watcher->roster, watcher->options.target);
    SCOPED(vec_release) u64_vec threads = { 0 };
    vec_each(thread, &watcher->roster.threads)
        if (!vec_push(&threads, pair_key(thread->pid, thread->tid)))
            break;
    vec_each(thread, &threads)
        if (!watcher->stops)
            find_state(watcher, (uint32_t)(*thread >> 32), (uint32_t)*thread);
    int64_t now = monotonic_ns();
    watcher->next_resurvey = now + MAX(RESURVEY_NS, (now - began) * RESURVEY_PART_OF_TIME);
}

static void rest(struct watcher *watcher, int64_t ns)
{
    struct pollfd wake = { watcher->wake_fd, POLLIN };
    eventfd_t count;
    if (ppoll(&wake, 1, &(struct timespec){ 0, ns }, NULL) > 0)
        eventfd_read(watcher->wake_fd, &count);
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    prctl(PR_SET_NAME, "hearth-waits");
    priority_wake_promptly();
    watcher->pace = pace_begin(monotonic_ns());
    while (!watcher->stops) {
        int64_t now = monotonic_ns(), interval = pace_advance(&watcher->pace, now);
        bool stands_in = now < watcher->stands_in_until;
        if (stands_in && !watcher->follows_waits)
            watcher->has_missed = true;
        watcher->follows_waits = watcher->options.reads_every_wait || stands_in;
        catch_up(watcher);
        if (atomic_exchange(&watcher->wants_survey, false) ||
            (watcher->has_missed && now >= watcher->next_resurvey))
            survey(watcher);
        read_waits(watcher);
        if (!watcher->options.reads_every_wait)
            interval = stands_in || watcher->roster.next < watcher->roster.queue.count
                           ? STAND_IN_INTERVAL_NS
                           : FORK_INTERVAL_NS;
        rest(watcher, interval);
    }
    return NULL;
}

struct watcher *watcher_start(const struct watcher_options *options, struct error *err)
{
    struct watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher) {
        error_no_memory(err);
        return NULL;
    }
    watcher->options = *options;
    watcher->yama_scope = yama_scope();
    pthread_mutex_init(&watcher->lock, NULL);
    if ((watcher->wake_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        error_errno(err, "cannot make an eventfd");
    else if (!ring_peek_open(&watcher->peek, options->rings, options->attr))
        error_no_memory(err);
    else if ((errno = pthread_create(&watcher->thread, NULL, watch, watcher)) != 0)
        error_errno(err, "cannot start a thread; check `ulimit -u`");
    else
        watcher->is_started = true;
    if (watcher->is_started)
        return watcher;
    watcher_free(watcher);
    return NULL;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher || !watcher->is_started)
        return;
    watcher->stops = true;
    eventfd_write(watcher->wake_fd, 1);
    pthread_join(watcher->thread, NULL);
    watcher->is_started = false;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher_stop(watcher);
    records_clear(&watcher->outbox);
    vec_free(&watcher->outbox);
    vec_free(&watcher->delivered);
    vec_free(&watcher->exited);
    ring_peek_close(&watcher->peek);
    roster_free(&watcher->roster);
    probe_close(&watcher->probe);
    pthread_mutex_destroy(&watcher->lock);
    close_fd(&watcher->wake_fd);
    free(watcher);
}

void watcher_survey(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher->wants_survey = true;
    eventfd_write(watcher->wake_fd, 1);
}

void watcher_survey_again(struct watcher *watcher)
{
    if (watcher)
        watcher->has_missed = true;
}

void watcher_stand_in(struct watcher *watcher, int64_t now)
{
    if (watcher && atomic_exchange(&watcher->stands_in_until, now + STAND_IN_FOR_NS) < now)
        eventfd_write(watcher->wake_fd, 1);
}

void watcher_deliver(struct watcher *watcher, struct backlog *backlog, uint64_t time)
{
    if (!watcher)
        return;
    pthread_mutex_lock(&watcher->lock);
    record_vec records = watcher->outbox;
    watcher->outbox = watcher->delivered;
    watcher->outbox_bytes = 0;
    watcher->delivered_until = time;
    pthread_mutex_unlock(&watcher->lock);
    vec_each(record, &records)
        backlog_add(backlog, *record);
    records_clear(&records);
    watcher->delivered = records;

    const uint64_t *lost = watcher->options.rings->lost;
    uint64_t losses = lost[RING_TASKS] + lost[RING_SWITCHES];
    if (losses != watcher->losses_seen)
        watcher->has_missed = true;
    watcher->losses_seen = losses;
}

void watcher_add_notices(struct watcher *watcher, struct builder *builder)
{
    for (unsigned result = PROBE_NOT_OURS; watcher && result <= PROBE_CALL_FILTERED; result++)
        if (watcher->denials >> result & 1)
            notice_denial(builder, result, watcher->yama_scope);
}
