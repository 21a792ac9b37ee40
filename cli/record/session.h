/* One recording from the command line, from opening the output to the closing summary. */
#pragma once

#include "cli/base/signals.h"
#include "cli/record/settings.h"

/* For a caller that shows the recording while it is in progress. */
struct session_watcher {
    void (*began)(void *context, const char *path); /* the file has its name and can be read */
    void *context;
    int stop_fd; /* a readable byte here ends the recording, as --duration does */
};

struct session_result {
    int status;          /* the command's, or one of those in launch.h with *err set */
    bool finished;       /* the output is a complete profile, and is closed */
    int signal;          /* the signal that ended the recording or came after it, or 0 */
    char path[PATH_MAX]; /* set if `finished` */
};

/* The signals must be blocked. `watcher` may be NULL. */
struct session_result record_session(struct record_settings *settings,
                                     const struct signals *signals,
                                     const struct session_watcher *watcher, struct error *err);
