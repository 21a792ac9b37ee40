/* One recording from the command line, from opening the output to the closing summary. */
#pragma once

#include "cli/base/signals.h"
#include "cli/recording/settings.h"

/* For a caller that shows the recording while it goes on. */
struct session_watcher {
    void (*began)(void *context, const char *path); /* the file has its name and can be read */
    void *context;
    int stop_fd; /* a byte to read here ends the recording, as the end of --duration does */
};

struct session_result {
    int status;          /* the command's, or one of those in launch.h with *err set */
    bool finished;       /* the output holds a whole profile, and is closed */
    int signal;          /* that ended the recording or came while it was finished, or 0 */
    char path[PATH_MAX]; /* of a finished one */
};

/* The signals must be blocked. `watcher` may be NULL. */
struct session_result record_session(struct record_settings *settings,
                                     const struct signals *signals,
                                     const struct session_watcher *watcher, struct error *err);

/* Parses the settings, blocks the signals, records and pushes. Gives the exit status. */
int record_as_asked(struct record_settings *settings, const struct args *args, struct error *err);
