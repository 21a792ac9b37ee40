/* The command that a recording starts. It is forked early and held before its exec, so that events
 * can be opened on it and see it from its first instruction. */
#pragma once

#include "cli/base/account.h"

#include <signal.h>

/* The statuses that env(1) uses for its own failures. */
enum {
    EXIT_CANNOT_RECORD = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

struct launch_options {
    char **argv;
    const struct account *account; /* to run it as, or NULL */
    bool output_to_stderr;
};

/* Zero-initialised means that there is no command. */
struct launch {
    pid_t pid; /* 0 again once it has been waited for */
    int socket;
    const char *name;
    int status; /* its exit status, or EXIT_SIGNALLED plus the signal */
    int fatal_signal;
    int64_t user_time_ns,
        system_time_ns; /* these and the next include the children it waited for */
    uint64_t context_switches;
};

bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *err)
    MUST_CHECK;
/* Lets it exec. On failure launch->status is EXIT_CANNOT_RUN or EXIT_NOT_FOUND. */
bool launch_release(struct launch *launch, struct error *err) MUST_CHECK;
/* Whether it is still running; collects its status if it has just ended. */
bool launch_running(struct launch *launch);
/* Ends a command that was never released. */
void launch_cancel(struct launch *launch);
