/* The source of what task records do not say about processes: their arguments, titles and memory.
 * BPF reports each exec and exit where it can. A thread reads the rest from /proc. */
#include "collector/sources/bpf/process_probes.h"
#include "collector/sources/processes/process_watcher.h"
#include "collector/sources/source.h"

#include <sys/eventfd.h>

struct process_source {
    struct recording *recording;
    struct process_probes *probes; /* or NULL */
    struct process_watcher *watcher;
    struct outbox readings;
    int drain_fd;       /* -1 unless the watcher waits on the task rings */
    size_t drain_index; /* of that among the recording's `wake_fds` */

    /* Only the ingest thread uses these. */
    watched_processes list;
    uint64_t listed_changes;
};

/* A ring's signal wakes all who wait on it, and only one of them sees it. */
static bool take_over_task_rings(struct process_source *processes, struct error *err)
{
    struct recording *recording = processes->recording;
    const struct sampler *sampler = recording->sampler;
    processes->drain_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (processes->drain_fd < 0)
        return error_errno(err, "cannot create an eventfd");
    vec_each(wake, &recording->wake_fds)
        for (size_t i = 0; i < sampler->cpus.count; i++)
            if (wake->fd == rings_get(&sampler->rings, i, RING_TASKS)->fd)
                wake->fd = -1;
    processes->drain_index = recording->wake_fds.count;
    return vec_push(&recording->wake_fds, (struct pollfd){ processes->drain_fd, POLLIN }) ||
           error_no_memory(err);
}

static bool process_source_open(void **source, struct recording *recording, struct error *err)
{
    struct process_source *processes = malloc(sizeof *processes);
    if (!processes)
        return error_no_memory(err);
    *processes =
        (struct process_source){ .recording = recording, .readings = OUTBOX_INIT, .drain_fd = -1 };
    *source = processes;
    const struct sampler *sampler = recording->sampler;
    if (sampler->copies.bpf)
        processes->probes =
            process_probes_open(sampler->copies.bpf, !recording->request->without_arguments,
                                recording->target.kind == TARGET_CPUS);
    return !sampler->rings.signals_each_task_record || take_over_task_rings(processes, err);
}

static void process_source_describe(void *source)
{
    const struct process_source *processes = source;
    const struct recording *recording = processes->recording;
    const char *how = processes->probes ? "bpf" : "proc";
    builder_fact_text(recording->builder, FACT_ARGUMENTS_FROM,
                      recording->request->without_arguments ? "none" : how);
}

static bool process_source_start(void *source, struct error *err)
{
    struct process_source *processes = source;
    const struct recording *recording = processes->recording;
    struct process_watcher_options options = {
        .outbox = &processes->readings,
        .reads_arguments = !recording->request->without_arguments,
        .is_frugal = recording->request->is_frugal,
        .sampler = processes->drain_fd >= 0 ? recording->sampler : NULL,
        .drain_fd = processes->drain_fd,
    };
    processes->watcher = process_watcher_start(&options, err);
    return processes->watcher != NULL;
}

static void collect(struct process_source *processes, uint64_t time)
{
    if (processes->probes)
        process_probes_drain(processes->probes, processes->recording->backlog);
    outbox_drain(&processes->readings, processes->recording->backlog, time);
}

static void process_source_drain(void *source, struct drain_pass *pass)
{
    struct process_source *processes = source;
    eventfd_t count;
    if (processes->drain_fd >= 0 &&
        processes->recording->wake_fds.items[processes->drain_index].revents)
        eventfd_read(processes->drain_fd, &count);
    collect(processes, (uint64_t)pass->time);
}

static void process_source_after_batch(void *source)
{
    struct process_source *processes = source;
    if (ingest_list_processes(processes->recording->ingest, &processes->listed_changes,
                              &processes->list))
        process_watcher_set_list(processes->watcher, &processes->list);
}

static void process_source_stop(void *source)
{
    struct process_source *processes = source;
    if (processes->watcher)
        process_watcher_stop(processes->watcher);
    collect(processes, UINT64_MAX);
    process_probes_close(processes->probes);
    processes->probes = NULL;
}

static void process_source_close(void *source)
{
    struct process_source *processes = source;
    process_watcher_free(processes->watcher);
    process_probes_close(processes->probes);
    outbox_free(&processes->readings);
    vec_free(&processes->list);
    close_fd(&processes->drain_fd);
    free(processes);
}

const struct source_type process_source = {
    .open = process_source_open,
    .describe = process_source_describe,
    .start = process_source_start,
    .drain = process_source_drain,
    .after_batch = process_source_after_batch,
    .stop = process_source_stop,
    .close = process_source_close,
};
