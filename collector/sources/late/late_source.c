/* Where BPF does not copy an interpreter's chain of frames with each sample, this source reads it
 * just afterwards. It adds no records, and does nothing until a process has such a chain. */
#include "collector/sources/late/cpu_reader.h"
#include "collector/sources/source.h"
#include "core/base/io.h"

#include <errno.h>
#include <sys/eventfd.h>

struct late_source {
    struct recording *recording;
    struct followed followed;
    int drain_fd;
    size_t drain_index; /* of that among the recording's `wake_fds` */
    atomic_bool listens;

    pthread_mutex_t lock; /* for starting and stopping the readers */
    bool has_stopped;
    VEC(struct cpu_reader *) readers;

    struct map reader_by_cpu; /* only the ingest thread uses this */
    bool rings_are_unwatched; /* only the drain thread uses this */
};

static bool late_open(void **source, struct recording *recording, struct error *err)
{
    if (recording->copies_chains)
        return true;
    struct late_source *late = malloc(sizeof *late);
    if (!late)
        return error_no_memory(err);
    *late = (struct late_source){ .recording = recording,
                                  .followed = FOLLOWED_INIT,
                                  .drain_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                  .drain_index = recording->wake_fds.count,
                                  .lock = PTHREAD_MUTEX_INITIALIZER };
    *source = late;
    if (late->drain_fd < 0)
        return error_errno(err, "cannot create an eventfd");
    return vec_push(&recording->wake_fds, (struct pollfd){ late->drain_fd, POLLIN }) ||
           error_no_memory(err);
}

static bool late_start(void *source, struct error *err)
{
    (void)source;
    (void)err;
    return true;
}

/* poll() skips a negative descriptor. */
static void toggle_sample_rings(struct recording *recording)
{
    const struct sampler *sampler = recording->sampler;
    vec_each(wake, &recording->wake_fds)
        for (size_t i = 0; i < sampler->cpus.count; i++) {
            int fd = rings_get(&sampler->rings, i, RING_SAMPLES)->fd;
            if (wake->fd == fd || wake->fd == ~fd)
                wake->fd = ~wake->fd;
        }
}

/* The kernel's signal to a reader wakes all who watch that ring, so the readers watch alone. */
static void late_drain(void *source, struct drain_pass *pass)
{
    (void)pass;
    struct late_source *late = source;
    bool listens = late->listens;
    eventfd_t count;
    if (listens || late->rings_are_unwatched ||
        late->recording->wake_fds.items[late->drain_index].revents)
        eventfd_read(late->drain_fd, &count);
    if (listens != late->rings_are_unwatched)
        toggle_sample_rings(late->recording);
    late->rings_are_unwatched = listens;
}

static void start_readers(struct late_source *late)
{
    const struct sampler *sampler = late->recording->sampler;
    if (!vec_reserve(&late->readers, sampler->cpus.count))
        return;
    for (size_t i = late->readers.count; i < sampler->cpus.count; i++) {
        struct cpu_reader_options options = { .sampler = sampler,
                                              .ring = rings_get(&sampler->rings, i, RING_SAMPLES),
                                              .followed = &late->followed,
                                              .drain_fd = late->drain_fd };
        struct cpu_reader *reader = cpu_reader_start(&options);
        if (!reader)
            return;
        late->readers.items[late->readers.count++] = reader;
        if (!map_put(&late->reader_by_cpu, options.ring->cpu, (uint32_t)i))
            return;
    }
}

static void late_follow_chains(void *source, uint32_t pid, const struct chain_layout *layout)
{
    struct late_source *late = source;
    bool listens = followed_set(&late->followed, pid, layout) > 0;
    pthread_mutex_lock(&late->lock);
    if (listens != late->listens && !late->has_stopped) {
        if (listens)
            start_readers(late);
        vec_each(reader, &late->readers)
            cpu_reader_listen(*reader, listens);
        late->listens = listens;
        eventfd_write(late->drain_fd, 1);
    }
    pthread_mutex_unlock(&late->lock);
}

static void late_complete_sample(void *source, struct record *record)
{
    struct late_source *late = source;
    if (!late->listens || record->sample.interpreter.origin != CHAIN_NOT_READ)
        return;
    uint32_t index = map_get(&late->reader_by_cpu, record->cpu);
    if (index != MAP_ABSENT)
        cpu_reader_complete(late->readers.items[index], record);
}

static void late_stop(void *source)
{
    struct late_source *late = source;
    pthread_mutex_lock(&late->lock);
    late->has_stopped = true;
    vec_each(reader, &late->readers)
        cpu_reader_stop(*reader);
    pthread_mutex_unlock(&late->lock);
}

static void late_close(void *source)
{
    struct late_source *late = source;
    vec_each(reader, &late->readers)
        cpu_reader_free(*reader);
    vec_free(&late->readers);
    map_free(&late->reader_by_cpu);
    followed_free(&late->followed);
    close_fd(&late->drain_fd);
    free(late);
}

const struct source_type late_source = {
    .open = late_open,
    .start = late_start,
    .drain = late_drain,
    .follow_chains = late_follow_chains,
    .complete_sample = late_complete_sample,
    .stop = late_stop,
    .close = late_close,
};
