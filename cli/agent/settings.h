/* The options of `agent`. */
#pragma once

#include "cli/record/settings.h"
#include "cli/remote/remote.h"

extern const struct option_spec agent_options[];

/* Zero-initialise it. It points into the args and into itself. */
struct agent_settings {
    struct record_settings recording;
    struct rotation_options rotation;
    struct label_pairs labels; /* the host, and each --label */
    const char *folder;        /* or NULL */
    uint64_t keep_bytes;
    bool has_server;
    struct remote remote;
};

/* It also overwrites any token in the process's arguments. After a failure, status_of_bad_options
 * returns the exit status. */
bool agent_settings_parse(struct agent_settings *settings, const struct args *args,
                          struct error *err) MUST_CHECK;
void agent_settings_free(struct agent_settings *settings);
