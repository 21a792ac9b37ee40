/* The command that `record` or `stat` starts. It is forked early and held before its exec, so that
 * events can be opened on it and see it from its first instruction. */
#pragma once

#include "cli/base/account.h"
#include "cli/base/signals.h"

/* The statuses that env(1) uses for its own failures. */
enum {
    EXIT_CANNOT_RECORD = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

/* How long a command gets to exit by itself after an interruption. */
#define INTERRUPT_GRACE_NS (2 * NS_PER_SECOND)

struct launch_options {
    char **argv;
    const struct account *account; /* the user to run it as, or NULL */
    bool output_to_stderr;
    char *variables[2]; /* each is NULL, or a NAME=VALUE to put in its environment */
};

/* A zeroed struct means that there is no command. */
struct launch {
    pid_t pid; /* 0 again once it has been waited for */
    int socket;
    const char *name;
    int status; /* its exit status, or EXIT_SIGNALLED plus the signal */
    int fatal_signal;
    /* These include the children that it waited for. */
    int64_t user_time_ns, system_time_ns;
    uint64_t context_switches;
    int64_t peak_rss;              /* in bytes, of the largest of those processes */
    int64_t rss_before_exec;       /* which that peak includes */
    int64_t released_at, ended_at; /* monotonic_ns */
};

bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *err)
    MUST_CHECK;
/* Lets the command exec. On failure, launch->status is EXIT_CANNOT_RUN or EXIT_NOT_FOUND. */
bool launch_release(struct launch *launch, struct error *err) MUST_CHECK;
/* Ends a command that was never released. */
void launch_cancel(struct launch *launch);

/* Returns true if the command is still running. Collects its status if it has just exited. */
bool launch_running(struct launch *launch);
/* Returns true if the command has ended, and its peak RSS is not just hearth's from the fork. */
bool launch_knows_peak(const struct launch *launch);
/* Waits until the command exits, the timeout passes or the user interrupts. */
struct interruption launch_wait(struct launch *launch, const struct signals *signals,
                                int64_t timeout_ns);
/* Ends a command that outlives the measurement: forwards the interruption, if any, and then sends
 * SIGTERM, but never SIGKILL. Returns the command's exit status, or 0 if it exited only because
 * hearth was done. */
int launch_end(struct launch *launch, const struct signals *signals,
               struct interruption interruption);
