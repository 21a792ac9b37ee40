#include "collector/sources/processes/process_watcher.h"

#include "collector/proc/proc.h"
#include "collector/proc/process_state.h"
#include "collector/sources/perf/ring_peek.h"
#include "collector/sources/priority.h"
#include "core/base/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

static const int64_t interval_ns = 100 * NS_PER_MS;
/* A process changes fastest when it is young, and many get no older. */
static const int64_t young_interval_ns = 20 * NS_PER_MS, young_for_ns = 400 * NS_PER_MS;
/* A child that is about to call exec has its parent's memory. */
static const int64_t newborn_for_ns = 5 * NS_PER_MS;
/* The arguments are in place about this long after the kernel reports an exec. It is also the least
 * time between two wake-ups, which bounds the cost of a flood of task records. */
static const int64_t retry_ns = NS_PER_MS / 5;
static const int64_t give_up_ns = 50 * NS_PER_MS;
static const int64_t last_sweep_ns = 5 * NS_PER_MS;
/* A sweep is followed by this many times its CPU time of rest. */
enum { REST_FACTOR = 100, FRUGAL_SLOWDOWN = 10, REQUEST_SLOWDOWN = 2 };

struct process_watcher {
    struct process_watcher_options options;
    pthread_t thread;
    bool is_running;
    int wake_fd;
    atomic_bool stops, is_idle;

    pthread_mutex_t lock;
    watched_processes given;         /* guarded by the lock */
    _Atomic uint64_t latest_request; /* in any list so far */

    /* Only the thread uses these. */
    watched_processes swept;
    watched_processes execs;  /* whose arguments are yet to be read */
    watched_processes recent; /* young execs, which a busy ingest thread may not have listed yet */
    VEC(struct pollfd) polled;
    struct ring_peek peek;
    struct buffer status, arguments;
    int64_t all_due, young_due; /* A frugal watcher serves requests in place of the young. */
    uint64_t served_request;
};

static void post(struct process_watcher *w, uint32_t pid, const struct process_reading *reading)
{
    outbox_post(w->options.outbox,
                &(struct record){ RECORD_PROCESS, pid, pid, .reading = *reading });
}

static void read_process(struct process_watcher *w, uint32_t pid, enum reading_occasion occasion)
{
    struct process_reading reading = { occasion, (uint64_t)monotonic_ns() };
    uint32_t tid = proc_read_memory_use(pid, &reading, &w->status);
    /* /proc may hide a process, as it does with hidepid. */
    if (!tid && getpgid((pid_t)pid) < 0 && errno == ESRCH)
        reading.occasion = READ_TOO_LATE;
    /* At the end there are no more task records to check arguments against. */
    if (tid && w->options.reads_arguments && occasion != READ_AT_END)
        proc_read_arguments(tid, &reading, &w->arguments);
    post(w, pid, &reading);
}

static void note_exec(void *context, const struct record *record)
{
    struct process_watcher *w = context;
    if (record->kind == RECORD_NAME && record->name.by_exec)
        (void)!vec_push(&w->execs, (struct watched_process){ record->pid, record->time });
}

/* Returns false if it is too early. */
static bool read_after_exec(struct process_watcher *w, struct watched_process exec)
{
    int64_t now = monotonic_ns();
    struct process_reading reading = { READ_AFTER_EXEC, (uint64_t)now };
    if (!proc_read_arguments(exec.pid, &reading, &w->arguments))
        return true;
    if (!reading.argument_bytes)
        return now - (int64_t)exec.since > give_up_ns;
    proc_task_name(exec.pid, reading.name);
    post(w, exec.pid, &reading);
    (void)!vec_push(&w->recent, exec);
    return true;
}

static void follow_execs(struct process_watcher *w)
{
    const struct sampler *sampler = w->options.sampler;
    if (!sampler)
        return;
    ring_peek_follow(&w->peek, PEEK_EXECS, note_exec, w);
    for (size_t i = 0; i < sampler->cpus.count; i++) {
        const struct ring *ring = rings_get(&sampler->rings, i, RING_TASKS);
        uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
        if (ring_head(ring) - tail > ring->size / 4)
            eventfd_write(w->options.drain_fd, 1);
    }
    size_t kept = 0;
    vec_each(exec, &w->execs)
        if (!read_after_exec(w, *exec))
            w->execs.items[kept++] = *exec;
    w->execs.count = kept;
}

static void add_unlisted(struct process_watcher *w, int64_t now)
{
    SCOPED(map_free) struct map listed = { 0 };
    for (size_t i = 0; w->recent.count && i < w->swept.count; i++)
        (void)!map_put(&listed, w->swept.items[i].pid, 0);
    size_t kept = 0;
    vec_each(exec, &w->recent) {
        bool is_wanted = now - (int64_t)exec->since < young_for_ns &&
                         map_get(&listed, exec->pid) == MAP_ABSENT &&
                         getpgid((pid_t)exec->pid) >= 0;
        if (is_wanted && map_put(&listed, exec->pid, 0) && vec_push(&w->swept, *exec))
            w->recent.items[kept++] = *exec;
    }
    w->recent.count = kept;
}

/* Copies the processes that began at or after the time. */
static void take_list(struct process_watcher *w, int64_t began_after)
{
    w->swept.count = 0;
    pthread_mutex_lock(&w->lock);
    vec_each(process, &w->given)
        if ((int64_t)process->since >= began_after && !vec_push(&w->swept, *process))
            break;
    pthread_mutex_unlock(&w->lock);
}

/* Returns when the same sweep is next due. */
static int64_t sweep(struct process_watcher *w, int64_t now, int64_t least_interval_ns,
                     int slowdown)
{
    int64_t used_before = thread_cpu_ns();
    vec_each(process, &w->swept) {
        if (now - (int64_t)process->since > newborn_for_ns && !w->stops)
            read_process(w, process->pid, READ_IN_TURN);
        follow_execs(w);
    }
    int64_t rest = MAX(least_interval_ns, (thread_cpu_ns() - used_before) * REST_FACTOR);
    return now + rest * slowdown;
}

static void serve_requests(struct process_watcher *w, int64_t now)
{
    uint64_t latest = w->latest_request;
    if (now < w->young_due || latest == w->served_request)
        return;
    take_list(w, 0);
    size_t kept = 0;
    vec_each(process, &w->swept)
        if (process->request > w->served_request)
            w->swept.items[kept++] = *process;
    w->swept.count = kept;
    w->served_request = latest;
    w->young_due = sweep(w, now, young_interval_ns, REQUEST_SLOWDOWN);
}

static void sweep_if_due(struct process_watcher *w)
{
    int64_t now = monotonic_ns();
    if (now >= w->all_due) {
        w->is_idle = true;
        take_list(w, 0);
        if (w->swept.count)
            w->all_due = sweep(w, now, interval_ns, w->options.is_frugal ? FRUGAL_SLOWDOWN : 1);
    }
    if (w->options.is_frugal) {
        w->is_idle = w->all_due <= now;
        w->recent.count = 0;
        serve_requests(w, now);
    } else if (now >= w->young_due) {
        w->is_idle = true;
        take_list(w, now - young_for_ns);
        add_unlisted(w, now);
        if (w->swept.count)
            w->young_due = sweep(w, now, young_interval_ns, 1);
    }
}

/* A sweep that found nothing to read stays due, and waits for a new list. */
static void wait_for_work(struct process_watcher *w, int64_t last_wake)
{
    int64_t now = monotonic_ns();
    int64_t until = now + (w->options.is_frugal ? NS_PER_SECOND - 1 : interval_ns);
    if (w->all_due > last_wake)
        until = MIN(until, w->all_due);
    if (w->young_due > last_wake) {
        until = MIN(until, w->young_due);
        w->is_idle = false;
    }
    if (w->execs.count)
        until = MIN(until, now + retry_ns);
    else if (w->options.sampler && now < last_wake + retry_ns)
        nanosleep(&(struct timespec){ 0, last_wake + retry_ns - now }, NULL);
    ppoll(w->polled.items, w->execs.count ? 1 : w->polled.count,
          &(struct timespec){ 0, MAX(until - now, 0) }, NULL);
    eventfd_t count;
    if (w->polled.items[0].revents)
        eventfd_read(w->wake_fd, &count);
}

static void *run_watcher(void *context)
{
    struct process_watcher *w = context;
    pthread_setname_np(pthread_self(), "hearth-procs");
    if (w->options.sampler)
        priority_try_realtime();
    while (!w->stops) {
        int64_t woke = monotonic_ns();
        follow_execs(w);
        sweep_if_due(w);
        wait_for_work(w, woke);
    }
    return NULL;
}

static bool prepare_polling(struct process_watcher *w)
{
    const struct sampler *sampler = w->options.sampler;
    bool has_room = vec_push(&w->polled, (struct pollfd){ w->wake_fd, POLLIN });
    for (size_t i = 0; has_room && sampler && i < sampler->cpus.count; i++)
        has_room = vec_push(
            &w->polled, (struct pollfd){ rings_get(&sampler->rings, i, RING_TASKS)->fd, POLLIN });
    return has_room &&
           (!sampler || ring_peek_open(&w->peek, &sampler->rings, &sampler->plan.tasks.attr));
}

struct process_watcher *process_watcher_start(const struct process_watcher_options *options,
                                              struct error *err)
{
    struct process_watcher *w = malloc(sizeof *w);
    if (!w) {
        error_no_memory(err);
        return NULL;
    }
    *w = (struct process_watcher){ .options = *options,
                                   .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                   .is_idle = true,
                                   .lock = PTHREAD_MUTEX_INITIALIZER };
    if (w->wake_fd >= 0)
        errno = prepare_polling(w) ? pthread_create(&w->thread, NULL, run_watcher, w) : ENOMEM;
    w->is_running = errno == 0;
    if (w->is_running)
        return w;
    if (errno == ENOMEM)
        error_no_memory(err);
    else
        error_errno(err, "cannot start a thread; check `ulimit -u` and `ulimit -n`");
    process_watcher_free(w);
    return NULL;
}

void process_watcher_set_list(struct process_watcher *w, watched_processes *list)
{
    uint64_t latest = w->latest_request;
    vec_each(process, list)
        latest = MAX(latest, process->request);
    bool has_request = w->options.is_frugal && latest > w->latest_request;
    pthread_mutex_lock(&w->lock);
    watched_processes earlier = w->given;
    w->given = *list;
    pthread_mutex_unlock(&w->lock);
    *list = earlier;
    w->latest_request = latest;
    if (w->is_idle || has_request)
        eventfd_write(w->wake_fd, 1);
}

void process_watcher_stop(struct process_watcher *w)
{
    if (!w->is_running)
        return;
    w->stops = true;
    eventfd_write(w->wake_fd, 1);
    pthread_join(w->thread, NULL);
    w->is_running = false;
    take_list(w, 0);
    int64_t deadline = monotonic_ns() + last_sweep_ns;
    for (size_t i = 0; i < w->swept.count && monotonic_ns() < deadline; i++)
        read_process(w, w->swept.items[i].pid, READ_AT_END);
}

void process_watcher_free(struct process_watcher *w)
{
    if (!w)
        return;
    process_watcher_stop(w);
    close_fd(&w->wake_fd);
    vec_free(&w->given);
    vec_free(&w->swept);
    vec_free(&w->execs);
    vec_free(&w->recent);
    vec_free(&w->polled);
    ring_peek_close(&w->peek);
    buffer_free(&w->status);
    buffer_free(&w->arguments);
    free(w);
}
