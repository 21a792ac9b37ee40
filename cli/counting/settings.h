/* The options of `stat`. */
#pragma once

#include "cli/recording/event_options.h"

extern const struct option_spec stat_options[];

/* Zero-initialise. It points into the args. */
struct stat_settings {
    struct event_list events;
    struct target target;            /* for TARGET_COMMAND, without the pid */
    char **command;                  /* the target, or else the timer; or NULL */
    uint64_t runs;                   /* 0: until interrupted */
    int64_t interval_ns, timeout_ns; /* or 0 */
    int64_t delay_ns;                /* -1: until a signal */
    uint64_t most_intervals;         /* or 0 */
    const char *output, *separator;  /* or NULL */
    bool append, json, no_inherit, no_scale, verbose, groups_digits;
    struct buffer title; /* what was counted, as perf words it */
};

bool stat_settings_parse(struct stat_settings *settings, const struct args *args, struct error *err)
    MUST_CHECK;
void stat_settings_free(struct stat_settings *settings);
