/* Tells the user of `stat` about processes that its counts leave out. */
#pragma once

#include "cli/recording/launch.h"
#include "core/base/vec.h"

/* Knows whether any descendant of a command still runs. Zero-initialised means not watching. */
struct family_watch {
    int fd;
    void *page;
};

/* Call it before the command is released. It does nothing where the kernel refuses. */
void family_watch_begin(struct family_watch *watch, pid_t command);
void family_watch_end(struct family_watch *watch);

void say_refused_children(const u32_vec *pids);
/* For a command that has ended. `counted_ns` is the CPU time during which its counters were on. */
void say_if_time_was_hidden(const struct launch *ended, int64_t counted_ns);
void say_if_children_run_on(const struct family_watch *watch);
