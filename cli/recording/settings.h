/* The options that `record` and `run` share. */
#pragma once

#include "cli/account.h"
#include "cli/embed_options.h"
#include "cli/recording/event_options.h"
#include "cli/symbol_options.h"
#include "collector/recorder.h"
#include "core/base/buffer.h"

extern const struct option_spec record_options[];

/* Zero-initialise. It points into the args. */
struct record_settings {
    struct recorder_options recorder; /* for TARGET_COMMAND, still without the pid */
    char **command;                   /* the target, or else the timer; or NULL */
    const char *output;
    int64_t duration_ns; /* 0: no limit */
    int64_t delay_ns;    /* -1: until a signal */
    struct download_settings downloads;
    struct embed_limits embedding;
    bool quiet, no_jit_setup;
    bool names_events; /* -e was given */
    bool has_account;
    struct account account; /* to run the command as */
    struct buffer description;
};

/* After a failure, status_of_bad_options gives the exit status. */
bool record_settings_parse(struct record_settings *settings, const struct args *args,
                           struct error *err) MUST_CHECK;
void record_settings_free(struct record_settings *settings);
