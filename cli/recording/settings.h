/* The options that `record` and `run` share. */
#pragma once

#include "cli/base/account.h"
#include "cli/input/embed_options.h"
#include "cli/input/symbol_options.h"
#include "cli/push/push_plan.h"
#include "cli/recording/event_options.h"
#include "collector/process/checkout.h"
#include "collector/recorder.h"
#include "core/base/buffer.h"

extern const struct option_spec record_options[], then_push_options[];
#define RECORD_OPTION_TABLES \
    record_options, embed_options, symbol_options, then_push_options, push_options, remote_options
#define RECORD_OPTION_SET                                         \
    {                                                             \
        .tables = { RECORD_OPTION_TABLES }, .takes_command = true \
    }

/* Zero-initialise all but the first. It points into the args. */
struct record_settings {
    bool of_scheduler; /* implies --wall, and -a where that is allowed and no target is given */
    struct recorder_options recorder; /* for TARGET_COMMAND, still without the pid */
    char **command;                   /* the target, or else the timer; or NULL */
    const char *output;
    int64_t duration_ns; /* 0: no limit */
    int64_t delay_ns;    /* -1: until a signal */
    struct download_settings downloads;
    struct embed_limits embedding;
    bool quiet;
    bool names_events; /* -e was given */
    bool has_account;
    struct account account; /* to run the command as */
    struct buffer description;
    struct commit commit;
};

/* After a failure, status_of_bad_options gives the exit status. */
bool record_settings_parse(struct record_settings *settings, const struct args *args,
                           struct error *err) MUST_CHECK;
void record_settings_free(struct record_settings *settings);

/* Adds a word to a command line, so that it can be pasted into a shell. */
void add_shell_word(struct buffer *out, const char *word);
