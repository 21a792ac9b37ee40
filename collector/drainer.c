#include "collector/drainer.h"

#include "collector/process/priority.h"
#include "core/base/io.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

enum {
    MOST_STANDBYS = 8,
    STANDBY_INTERVAL_MS = 15,
    OVERDUE_MS = 3,
    CROWD_PER_CPU = 24,
    STARVED_MS = 45, /* well past the sampler's longest wait */
};

struct drainer {
    struct sampler *sampler;
    struct backlog *backlog;
    int stop_fd;
    pthread_t first;
    _Atomic int64_t drained_at;
    pthread_mutex_t lock; /* held for a pass over the rings */
    /* The first thread's own. */
    pthread_t standbys[MOST_STANDBYS];
    size_t standby_count;
};

static void drain_unless_busy(struct drainer *drainer)
{
    if (pthread_mutex_trylock(&drainer->lock) != 0)
        return;
    drainer->drained_at = monotonic_ns();
    sampler_drain(drainer->sampler, drainer->backlog);
    pthread_mutex_unlock(&drainer->lock);
}

/* From Linux 6.6 on, a thread earns its share of a CPU only while it waits for one, and keeps what
 * it has not spent. A standby spends little, so it soon runs as soon as it wakes. */
static void *stand_by(void *context)
{
    struct drainer *drainer = context;
    while (poll(&(struct pollfd){ drainer->stop_fd, POLLIN }, 1, STANDBY_INTERVAL_MS) <= 0)
        if (monotonic_ns() - drainer->drained_at > OVERDUE_MS * NS_PER_MS)
            drain_unless_busy(drainer);
    return NULL;
}

static void add_standbys(struct drainer *drainer)
{
    while (drainer->standby_count < MOST_STANDBYS &&
           pthread_create(&drainer->standbys[drainer->standby_count], NULL, stand_by, drainer) == 0)
        drainer->standby_count++;
}

static bool is_crowded(const struct sampler *sampler)
{
    return sampler->rings.tasks - sampler->rings.exits >
           (int64_t)sampler->cpus.count * CROWD_PER_CPU;
}

static void *drain_rings(void *context)
{
    struct drainer *drainer = context;
    pthread_setname_np(pthread_self(), "hearth-drain");
    bool runs_first = priority_run_first();
    for (bool stops = false; !stops;) {
        stops = sampler_wait(drainer->sampler, drainer->stop_fd);
        bool was_starved = monotonic_ns() - drainer->drained_at > STARVED_MS * NS_PER_MS;
        drain_unless_busy(drainer);
        if (!runs_first && !stops && (was_starved || is_crowded(drainer->sampler)))
            add_standbys(drainer);
    }
    for (size_t i = 0; i < drainer->standby_count; i++)
        pthread_join(drainer->standbys[i], NULL);
    return NULL;
}

struct drainer *drainer_start(struct sampler *sampler, struct backlog *backlog, struct error *err)
{
    struct drainer *drainer = malloc(sizeof *drainer);
    if (!drainer) {
        error_no_memory(err);
        return NULL;
    }
    *drainer = (struct drainer){ .sampler = sampler,
                                 .backlog = backlog,
                                 .stop_fd = eventfd(0, EFD_CLOEXEC),
                                 .drained_at = monotonic_ns(),
                                 .lock = PTHREAD_MUTEX_INITIALIZER };
    if (drainer->stop_fd >= 0)
        errno = pthread_create(&drainer->first, NULL, drain_rings, drainer);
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
    pthread_join(drainer->first, NULL);
    close(drainer->stop_fd);
    free(drainer);
}
