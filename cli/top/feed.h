/* The samples of `top`, as segments from a recorder in a process of its own, which keeps root while
 * a server gives it up. */
#pragma once

#include "collector/live/recorder.h"

struct feed_request {
    struct recorder_options *recorder;
    struct rotation_options rotation;
    bool may_narrow;     /* to this user's processes, if the whole machine is refused */
    int64_t duration_ns; /* 0: no limit */
};

enum feed_state {
    FEED_RUNNING,
    FEED_STOPPING, /* the time is up or the targets have exited, and the last segments follow */
    FEED_ENDED,
};

/* Start from FEED_NONE. */
struct feed {
    pid_t pid;
    int socket;
    enum feed_state state;
    bool narrowed;
    struct buffer received;
};

#define FEED_NONE    \
    {                \
        .socket = -1 \
    }

/* Call it while the process has one thread. It waits until the first segment can be read. */
bool feed_start(struct feed *feed, const struct feed_request *request, struct error *err)
    MUST_CHECK;
/* Stores the next segment, which the caller frees, or NULL if none has arrived. It never waits. */
bool feed_read(struct feed *feed, struct profile **segment, struct error *err) MUST_CHECK;
void feed_stop(struct feed *feed);
