/* The options of `stat`. */
#pragma once

#include "cli/target/options.h"

extern const struct option_spec stat_options[];

/* Start with a zeroed struct. It points into the args. */
struct stat_settings {
    struct event_list events;
    struct target target;            /* for TARGET_COMMAND, without the pid */
    char **command;                  /* the target, or a command that sets the duration; or NULL */
    uint64_t runs;                   /* 0 to repeat until interrupted */
    int64_t interval_ns, timeout_ns; /* or 0 */
    int64_t delay_ns;                /* -1 to wait for a signal */
    uint64_t max_intervals;          /* or 0 */
    const char *output, *separator;  /* or NULL */
    bool append, json, no_scale, verbose, groups_digits;
    struct buffer title; /* what was counted, in perf's words */
};

bool stat_settings_parse(struct stat_settings *settings, const struct args *args, struct error *err)
    MUST_CHECK;
void stat_settings_free(struct stat_settings *settings);
