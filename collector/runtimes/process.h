/* One process's instance of a runtime, and what the host says about the process. That is read early
 * and kept, because the runtime's files are still read after the process has exited. */
#pragma once

#include "collector/host/host.h"
#include "collector/runtimes/runtime.h"

struct runtime_process {
    const struct runtime *runtime;
    void *state;        /* the runtime's own */
    unsigned options;   /* bits that the runtime defines */
    bool options_known; /* both the command line and the environment have been read */

    struct host *host;
    uint32_t pid, inner_pid; /* the second is its pid in its own namespace */
    uint32_t tid;            /* the thread that was seen last */
    int64_t born;            /* on CLOCK_MONOTONIC; its program started no earlier */
    uint64_t start_ticks;    /* distinguishes it from a later process with this pid; 0 if unseen */
    const struct file_view *view;
    bool view_is_own; /* it was read from this process at the latest refresh */
    uid_t first_uid;  /* before any setuid */
};

/* `born` is 0 for a process that started before the recording. The view is used until the process's
 * own has been read. */
struct runtime_process runtime_process_init(struct host *host, uint32_t pid, uint32_t tid,
                                            int64_t born, const struct file_view *view);
void runtime_process_free(struct runtime_process *process);
/* Sets the runtime, unless that is already known. */
void runtime_process_detect(struct runtime_process *process, const struct runtime *runtime);
/* Asks the host again, since a process can change its rights and its root at any time. */
void runtime_process_refresh(struct runtime_process *process);

bool runtime_process_is_running(const struct runtime_process *process);
/* Returns how many bytes were read: 0 if the process has exited or its memory is off limits. The
 * context is a struct runtime_process, so that this fits struct code_reader. */
size_t runtime_process_read(const void *context, uint64_t address, void *bytes, size_t size);
