/* A thread that reads the arguments and memory use of the recorded processes from /proc. */
#pragma once

#include "collector/ingest/ingest.h"
#include "collector/sources/outbox.h"
#include "collector/sources/perf/sampler.h"

struct process_watcher_options {
    struct outbox *outbox; /* for the readings */
    bool reads_arguments;
    bool is_frugal; /* it reads each process once a second at most, and when it has a new `request`
                     */
    /* If it is not NULL, the watcher takes over waiting on this sampler's task rings, and reads the
     * arguments after each exec. It writes to `drain_fd` when a ring is filling. */
    const struct sampler *sampler;
    int drain_fd;
};

struct process_watcher;

/* Returns NULL on failure. */
struct process_watcher *process_watcher_start(const struct process_watcher_options *options,
                                              struct error *err);
/* Swaps the list for the earlier one. Any one thread may call it, also after the stop. */
void process_watcher_set_list(struct process_watcher *watcher, watched_processes *list);
/* Ends the thread, after a last reading of each process. */
void process_watcher_stop(struct process_watcher *watcher);
void process_watcher_free(struct process_watcher *watcher); /* accepts NULL */
