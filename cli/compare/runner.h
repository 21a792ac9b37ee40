/* Records one run of either command at a time.
 *
 * Each run is a `hearth record` of its own. A command that this process forked would start with the
 * memory of all profiles so far, and the kernel would count that in its peak RSS. */
#pragma once

#include "cli/base/args.h"
#include "cli/base/signals.h"
#include "core/base/buffer.h"
#include "core/profile/profile.h"
#include "core/query/views/diff/side_index.h"

#include <limits.h>

/* Set the first three members, and start from RUNNER_EMPTY. */
struct runner {
    const struct args *args; /* its operands are the two commands */
    const struct signals *signals;
    int64_t timeout_ns;

    struct buffer words[SIDES]; /* the recorder's arguments, each followed by a NUL */
    char folder[PATH_MAX], path[PATH_MAX + 16];
    int errors_fd;
    bool has_status;
    uint32_t status; /* of every run so far */
};

#define RUNNER_EMPTY    \
    {                   \
        .errors_fd = -1 \
    }

bool runner_open(struct runner *runner, struct error *err) MUST_CHECK;
void runner_close(struct runner *runner);

/* Returns the profile of a run that succeeded. Otherwise it returns NULL, and sets either *signal,
 * if one interrupted it, or the error. */
struct profile *runner_record(struct runner *runner, enum side_index side, int *signal,
                              struct error *err);
