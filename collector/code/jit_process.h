/* What /proc tells of a process that generates code. It is learned early and kept, because a
 * runtime's files are still read after the process has gone. */
#pragma once

#include "collector/code/jit_runtime.h"
#include "collector/symbols/file_view.h"
#include "core/profile/builder.h"

#include <sys/stat.h>

struct jit_process {
    uint32_t pid, inner_pid; /* the second is what it calls itself, in its pid namespace */
    int64_t born;            /* on CLOCK_MONOTONIC; its program began no earlier */
    uint64_t start_ticks;    /* tells it from a later process with the pid; 0 if never seen */
    enum runtime runtime;
    unsigned options; /* enum runtime_option bits */
    const struct file_view *view;
    uid_t first_uid; /* before any setuid */
    bool from_file;  /* so its pid means nothing on this machine, and /proc tells nothing */
};

/* `born` is 0 for a process from before the recording. The view stands until a truer is seen. */
struct jit_process jit_process_begin(uint32_t pid, int64_t born, const struct file_view *view);
/* Its rights and its root may change at any time. False, and nothing learned, if it has gone. */
bool jit_process_observe(struct jit_process *process, uint32_t tid, file_views *views);
bool jit_process_running(const struct jit_process *process);
/* Anyone can put a file in /tmp under the name that the process would use. */
bool jit_process_owns(const struct jit_process *process, const struct stat *file);

enum jit_naming {
    JIT_NAMED,
    JIT_NO_FILE,
    JIT_PARTLY_NAMED,
    JIT_OLD_FILE, /* written long before the recording */
};

/* Adds a notice for each flag that a sampled process should have had. */
void jit_process_advise(const struct jit_process *process, struct builder *builder,
                        enum jit_naming naming);
