/* The samples of `top`, from a recorder in a process of its own, which keeps root while a server
 * gives it up. A recorder remembers every stack and process that it has seen, so on request it is
 * replaced by a new one, which begins a new profile. */
#pragma once

#include "collector/live/recorder.h"
#include "core/profile/file/reader.h"

struct feed_request {
    struct recorder_options *recorder;
    bool may_narrow;     /* to this user's processes, if the whole machine is refused */
    int64_t duration_ns; /* 0: no limit */
};

enum feed_state {
    FEED_RUNNING,
    FEED_BETWEEN, /* the profile is complete; take its samples, and call feed_continue */
    FEED_ENDED,   /* the same, but the time is up or the targets have exited */
};

/* Start from FEED_NONE. */
struct feed {
    pid_t pid;
    int socket, pipe;
    enum feed_state state;
    bool narrowed, renewal_asked;
    struct profile *profile; /* the caller may empty its samples and losses */
    struct file_reader *reader;
};

#define FEED_NONE                \
    {                            \
        .socket = -1, .pipe = -1 \
    }

/* Call it while the process has one thread. On success the profile has its events. */
bool feed_start(struct feed *feed, const struct feed_request *request, struct error *err)
    MUST_CHECK;
/* Reads what has arrived, without waiting. */
bool feed_read(struct feed *feed, struct error *err) MUST_CHECK;
void feed_ask_renewal(struct feed *feed);
bool feed_continue(struct feed *feed, struct error *err) MUST_CHECK;
void feed_stop(struct feed *feed);
