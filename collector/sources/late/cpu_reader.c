#include "collector/sources/late/cpu_reader.h"

#include "collector/proc/proc.h"
#include "collector/sources/late/reader_placement.h"
#include "core/base/io.h"
#include "core/base/oom.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

/* It goes only to the reader's own thread, and is ignored by default. */
#define WAKE_SIGNAL SIGURG

enum {
    PROMPT_NS = 50 * 1000,   /* a thread whose stack is the same after this has hardly run */
    DELAYED_NS = 250 * 1000, /* after this, the reader has had to wait for a CPU */
    BLOCKING_REMEMBERED_NS = NS_PER_SECOND,
    STALE_NS = 20 * NS_PER_MS,
    MAX_QUEUED_BYTES = 16 << 20,
    MAX_WAIT_NS = 2 * NS_PER_MS, /* of the ingest thread, for a chain that is being read */
    /* New code may soon be freed, or its process may exit, so the ingest is hurried this often. */
    HURRY_INTERVAL_NS = 2 * NS_PER_MS,
    /* With frequent events or very deep chains, it reads for at most this part of the time. */
    TIME_DIVISOR = 4,
    IDLE_WAKEUP_INTERVAL_NS = 200 * 1000,
    BURST_NS = 50 * NS_PER_MS,
    STATE_FILES = 8,
};

struct queued_chain {
    struct queued_chain *next;
    uint64_t time;
    uint32_t tid;
    struct frame_chain chain;
    struct chain_frame frames[];
};

struct cpu_reader {
    struct cpu_reader_options options;
    pthread_t thread;
    atomic_bool stops;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    pid_t tid;
    struct queued_chain *first, **end;
    size_t queued_bytes;
    uint64_t done_until; /* no earlier sample will get a chain */

    /* Only the ingest thread uses these. */
    struct queued_chain *lent;
    uint64_t waited_at; /* `done_until` after the last wait that was in vain */

    /* Only the reader's thread uses these. */
    struct sample_peek peek;
    struct chain_reader chains;
    struct reader_placement placement;
    struct {
        uint32_t tid; /* 0 if the slot is free */
        int fd;
    } state_files[STATE_FILES];
    uint64_t blocked_at; /* the last sample whose thread was found blocked */
    int64_t next_hurry;
    int64_t paid_until, idle_paid_until; /* ahead of the clock while it is over its share */
};

static size_t queued_size(const struct frame_chain *chain)
{
    return sizeof(struct queued_chain) + chain->count * sizeof *chain->frames;
}

static void enqueue(struct cpu_reader *reader, const struct record *record)
{
    const struct frame_chain *chain = &record->sample.interpreter;
    struct queued_chain *queued = oom_check(malloc(queued_size(chain)));
    if (!queued)
        return;
    *queued = (struct queued_chain){ .time = record->time, .tid = record->tid, .chain = *chain };
    queued->chain.frames = queued->frames;
    if (chain->count)
        memcpy(queued->frames, chain->frames, chain->count * sizeof *chain->frames);
    pthread_mutex_lock(&reader->lock);
    bool fits = reader->queued_bytes < MAX_QUEUED_BYTES;
    if (fits) {
        *reader->end = queued;
        reader->end = &queued->next;
        reader->queued_bytes += queued_size(chain);
    }
    pthread_mutex_unlock(&reader->lock);
    if (!fits)
        free(queued);
}

/* The file says "running" for a thread that is only waiting for a CPU, too. */
static bool is_blocked(struct cpu_reader *reader, const struct record *record)
{
    __auto_type file = &reader->state_files[record->tid % STATE_FILES];
    char first = 0;
    if (file->tid == record->tid && pread(file->fd, &first, 1, 0) == 1)
        return first != 'r';
    if (file->tid)
        close(file->fd);
    file->fd = proc_open_thread(record->pid, record->tid, "syscall");
    file->tid = file->fd < 0 ? 0 : record->tid;
    return !file->tid || pread(file->fd, &first, 1, 0) != 1 || first != 'r';
}

/* The chain of a thread that has blocked since would move CPU time to the line that waits. Returns
 * false if the thread was too quick for the read. */
static bool check_chain(struct cpu_reader *reader, const struct chain_process *process,
                        struct record *record)
{
    struct frame_chain *chain = &record->sample.interpreter;
    if (reader->placement.is_pinned && chain->origin == CHAIN_UNMOVED &&
        chain->delay_ns < PROMPT_NS)
        return true;
    bool is_steady = chain_reader_confirm(&reader->chains, process, record);
    bool was_blocked = is_blocked(reader, record);
    if (was_blocked)
        reader->blocked_at = record->time;
    /* On a busy machine the reader tends to get its turn while such a program is in a system call.
     */
    bool often_blocks = record->time < reader->blocked_at + BLOCKING_REMEMBERED_NS;
    bool is_biased = often_blocks && chain->origin == CHAIN_LATE && chain->delay_ns > DELAYED_NS;
    if (was_blocked || is_biased || chain->delay_ns > STALE_NS)
        chain->origin = CHAIN_STALE;
    return is_steady && !was_blocked && chain->delay_ns < DELAYED_NS;
}

static void read_chain(struct cpu_reader *reader, struct record *record)
{
    struct chain_process process;
    int64_t began = monotonic_ns();
    if (began < reader->paid_until - BURST_NS ||
        !followed_find(reader->options.followed, record->pid, &process))
        return;
    struct frame_chain *chain = &record->sample.interpreter;
    int64_t used_before = thread_cpu_ns();
    chain_reader_read(&reader->chains, &process, record);
    if (chain->origin != CHAIN_NOT_READ) {
        chain->delay_ns = (uint32_t)MIN((uint64_t)began - record->time, (uint64_t)UINT32_MAX);
        bool was_in_time = check_chain(reader, &process, record);
        enqueue(reader, record);
        placement_note_read(&reader->placement, was_in_time, began);
    }
    int64_t cost = thread_cpu_ns() - used_before;
    reader->paid_until = MAX(reader->paid_until, began) + cost * TIME_DIVISOR;
}

/* If whole CPUs are recorded, the reader's own switches and calls may be samples that wake it. */
static void limit_idle_wakeups(struct cpu_reader *reader, int64_t now)
{
    reader->idle_paid_until = MAX(reader->idle_paid_until, now) + IDLE_WAKEUP_INTERVAL_NS;
    if (reader->idle_paid_until - now > BURST_NS)
        nanosleep(&(struct timespec){ .tv_nsec = IDLE_WAKEUP_INTERVAL_NS }, NULL);
}

static void announce_done(struct cpu_reader *reader, uint64_t time)
{
    pthread_mutex_lock(&reader->lock);
    reader->done_until = time;
    pthread_mutex_unlock(&reader->lock);
    pthread_cond_signal(&reader->changed);
}

/* The drain thread does not watch the ring meanwhile, since every sample would wake it too. */
static void wake_drain_thread(struct cpu_reader *reader, int64_t now)
{
    const struct ring *ring = reader->options.ring;
    bool hurries = reader->chains.saw_new_code && now >= reader->next_hurry;
    if (!hurries && ring_head(ring) - ring_tail(ring) < ring->size / 4)
        return;
    reader->chains.saw_new_code = false;
    reader->next_hurry = now + HURRY_INTERVAL_NS;
    eventfd_write(reader->options.drain_fd, 1);
}

static void *run_reader_thread(void *context)
{
    struct cpu_reader *reader = context;
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &wake, NULL);
    pthread_mutex_lock(&reader->lock);
    reader->tid = gettid();
    pthread_mutex_unlock(&reader->lock);
    pthread_cond_signal(&reader->changed);
    pthread_setname_np(pthread_self(), "hearth-chains");
    placement_begin(&reader->placement, reader->options.ring->cpu, monotonic_ns());
    /* The events that helpers hold send no signal. */
    const struct timespec *timeout = reader->options.sampler->events.helpers.count
                                         ? &(struct timespec){ .tv_nsec = NS_PER_MS }
                                         : NULL;
    while (!reader->stops) {
        struct record record;
        uint64_t last_time = 0;
        int64_t paid_until = reader->paid_until;
        while (!reader->stops && sample_peek_next(&reader->peek, &record)) {
            read_chain(reader, &record);
            last_time = record.time;
        }
        int64_t now = monotonic_ns();
        if (last_time)
            announce_done(reader, last_time + 1);
        wake_drain_thread(reader, now);
        placement_unpin_if_due(&reader->placement, now);
        if (reader->paid_until == paid_until)
            limit_idle_wakeups(reader, now);
        sigtimedwait(&wake, NULL, timeout);
    }
    announce_done(reader, UINT64_MAX);
    return NULL;
}

struct cpu_reader *cpu_reader_start(const struct cpu_reader_options *options)
{
    struct cpu_reader *reader = oom_check(calloc(1, sizeof *reader));
    if (!reader)
        return NULL;
    reader->options = *options;
    reader->end = &reader->first;
    reader->done_until = (uint64_t)monotonic_ns();
    reader->peek =
        (struct sample_peek){ options->sampler, options->ring, ring_head(options->ring) };
    pthread_mutex_init(&reader->lock, NULL);
    pthread_cond_init(&reader->changed, NULL);
    if (pthread_create(&reader->thread, NULL, run_reader_thread, reader) == 0)
        return reader;
    cpu_reader_free(reader);
    return NULL;
}

/* An event that has O_ASYNC signals its owner at each sample, also for the tasks that inherit it.
 * Unlike a ring's watermark, that can be turned on at any time. */
void cpu_reader_listen(struct cpu_reader *reader, bool listens)
{
    pthread_mutex_lock(&reader->lock);
    while (!reader->tid)
        pthread_cond_wait(&reader->changed, &reader->lock);
    struct f_owner_ex owner = { F_OWNER_TID, reader->tid };
    pthread_mutex_unlock(&reader->lock);
    vec_each(event, &reader->options.sampler->events.own) {
        if (event->use != USE_SAMPLES || event->cpu != (int)reader->options.ring->cpu)
            continue;
        if (!listens || (fcntl(event->fd, F_SETSIG, WAKE_SIGNAL) == 0 &&
                         fcntl(event->fd, F_SETOWN_EX, &owner) == 0))
            fcntl(event->fd, F_SETFL, listens ? O_ASYNC : 0);
    }
    pthread_kill(reader->thread, WAKE_SIGNAL);
}

void cpu_reader_stop(struct cpu_reader *reader)
{
    reader->stops = true;
    cpu_reader_listen(reader, false);
    pthread_join(reader->thread, NULL);
}

static struct queued_chain *dequeue(struct cpu_reader *reader)
{
    struct queued_chain *queued = reader->first;
    reader->first = queued->next;
    if (!reader->first)
        reader->end = &reader->first;
    reader->queued_bytes -= queued_size(&queued->chain);
    return queued;
}

void cpu_reader_free(struct cpu_reader *reader)
{
    while (reader->first)
        free(dequeue(reader));
    free(reader->lent);
    for (size_t i = 0; i < STATE_FILES; i++)
        if (reader->state_files[i].tid)
            close(reader->state_files[i].fd);
    sample_peek_free(&reader->peek);
    chain_reader_free(&reader->chains);
    pthread_cond_destroy(&reader->changed);
    pthread_mutex_destroy(&reader->lock);
    free(reader);
}

/* A reader that gets no CPU delays the ingest only once. */
static void wait_until_done(struct cpu_reader *reader, uint64_t time)
{
    if (time < reader->done_until || reader->waited_at == reader->done_until)
        return;
    int64_t deadline = monotonic_ns() + MAX_WAIT_NS;
    struct timespec until = { deadline / NS_PER_SECOND, deadline % NS_PER_SECOND };
    while (time >= reader->done_until &&
           pthread_cond_clockwait(&reader->changed, &reader->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    if (time >= reader->done_until)
        reader->waited_at = reader->done_until;
}

void cpu_reader_complete(struct cpu_reader *reader, struct record *record)
{
    pthread_mutex_lock(&reader->lock);
    wait_until_done(reader, record->time);
    while (reader->first && reader->first->time <= record->time) {
        free(reader->lent);
        reader->lent = dequeue(reader);
    }
    pthread_mutex_unlock(&reader->lock);
    const struct queued_chain *lent = reader->lent;
    if (lent && lent->time == record->time && lent->tid == record->tid)
        record->sample.interpreter = lent->chain;
}
