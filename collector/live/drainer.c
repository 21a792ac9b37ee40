#include "collector/live/drainer.h"

#include "collector/sources/priority.h"
#include "core/base/io.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
    /* While tasks and mappings come and go, a new binary must be opened before it can be deleted.
     * Otherwise waking up is a quarter of the recorder's CPU time, and a filling ring wakes the
     * thread anyway. */
    BUSY_INTERVAL_MS = 10,
    IDLE_INTERVAL_MS = 25,
    BUSY_FOR_MS = 100,
    FRUGAL_INTERVAL_MS = 50,

    MAX_STANDBYS = 8,
    STANDBY_INTERVAL_MS = 15,
    OVERDUE_MS = 3,
    STARVED_MS = 45, /* well past the longest interval */
};

struct drainer {
    const source_vec *sources;
    struct recording *recording;
    int stop_fd;
    pthread_t main_thread;
    _Atomic int64_t drained_at;
    atomic_bool is_idle, is_crowded;
    pthread_mutex_t lock; /* held during a pass */
    int64_t busy_until;   /* a little after the last task change; guarded by the lock */
    /* Only the main drain thread uses these. */
    pthread_t standbys[MAX_STANDBYS];
    size_t standby_count;
    struct pollfd polled[]; /* a copy of `wake_fds`, which any thread's pass may use and change */
};

/* Does nothing if another thread is in the middle of a pass. */
static void try_drain(struct drainer *drainer, bool has_polled)
{
    if (pthread_mutex_trylock(&drainer->lock) != 0)
        return;
    __auto_type fds = &drainer->recording->wake_fds;
    for (size_t i = 0; has_polled && i < fds->count; i++)
        fds->items[i].revents = drainer->polled[i].revents;
    struct drain_pass pass = { .time = monotonic_ns() };
    drainer->drained_at = pass.time;
    vec_each(source, drainer->sources)
        if (source->type->drain)
            source->type->drain(source->state, &pass);
    backlog_release(drainer->recording->backlog, (uint64_t)pass.time);

    if (pass.saw_task_changes)
        drainer->busy_until = pass.time + BUSY_FOR_MS * NS_PER_MS;
    drainer->is_idle = drainer->busy_until && pass.time > drainer->busy_until;
    drainer->is_crowded = pass.is_crowded;
    if (has_polled)
        memcpy(drainer->polled, fds->items, fds->count * sizeof *fds->items);
    pthread_mutex_unlock(&drainer->lock);
}

/* From Linux 6.6 on, a thread earns its share of a CPU only while it waits for one, and keeps what
 * it has not spent. A standby spends little, so it soon runs as soon as it wakes. */
static void *run_standby(void *context)
{
    struct drainer *drainer = context;
    while (poll(&(struct pollfd){ drainer->stop_fd, POLLIN }, 1, STANDBY_INTERVAL_MS) <= 0)
        if (monotonic_ns() - drainer->drained_at > OVERDUE_MS * NS_PER_MS)
            try_drain(drainer, false);
    return NULL;
}

static void add_standbys(struct drainer *drainer)
{
    while (drainer->standby_count < MAX_STANDBYS &&
           pthread_create(&drainer->standbys[drainer->standby_count], NULL, run_standby, drainer) ==
               0)
        drainer->standby_count++;
}

/* Returns true if the drainer should stop. */
static bool wait_for_records(struct drainer *drainer)
{
    size_t count = drainer->recording->wake_fds.count;
    int interval = drainer->is_idle ? IDLE_INTERVAL_MS : BUSY_INTERVAL_MS;
    poll(drainer->polled, count,
         drainer->recording->request->is_frugal ? FRUGAL_INTERVAL_MS : interval);
    return drainer->polled[count - 1].revents != 0;
}

static void *run_drain_thread(void *context)
{
    struct drainer *drainer = context;
    pthread_setname_np(pthread_self(), "hearth-drain");
    bool may_need_standbys = !priority_try_realtime() && !drainer->recording->request->is_frugal;
    for (bool stops = false; !stops;) {
        stops = wait_for_records(drainer);
        bool was_starved = monotonic_ns() - drainer->drained_at > STARVED_MS * NS_PER_MS;
        try_drain(drainer, true);
        if (may_need_standbys && !stops && (was_starved || drainer->is_crowded))
            add_standbys(drainer);
    }
    for (size_t i = 0; i < drainer->standby_count; i++)
        pthread_join(drainer->standbys[i], NULL);
    return NULL;
}

struct drainer *drainer_start(const source_vec *sources, struct recording *recording,
                              struct error *err)
{
    size_t polled_size = (recording->wake_fds.count + 1) * sizeof(struct pollfd);
    struct drainer *drainer = malloc(sizeof *drainer + polled_size);
    if (!drainer || !vec_reserve(&recording->wake_fds, recording->wake_fds.count + 1)) {
        free(drainer);
        error_no_memory(err);
        return NULL;
    }
    *drainer = (struct drainer){ .sources = sources,
                                 .recording = recording,
                                 .stop_fd = eventfd(0, EFD_CLOEXEC),
                                 .drained_at = monotonic_ns(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER };
    recording->wake_fds.items[recording->wake_fds.count++] =
        (struct pollfd){ drainer->stop_fd, POLLIN };
    memcpy(drainer->polled, recording->wake_fds.items, polled_size);
    if (drainer->stop_fd >= 0)
        errno = pthread_create(&drainer->main_thread, NULL, run_drain_thread, drainer);
    if (errno == 0)
        return drainer;
    error_errno(err, "cannot start a thread; check `ulimit -u` and `ulimit -n`");
    close_fd(&drainer->stop_fd);
    free(drainer);
    return NULL;
}

void drainer_stop(struct drainer *drainer)
{
    eventfd_write(drainer->stop_fd, 1);
    pthread_join(drainer->main_thread, NULL);
    close(drainer->stop_fd);
    free(drainer);
}
