/* The user's file of servers, which docs/pushing.md describes. */
#pragma once

#include "cli/remote/address.h"
#include "core/base/vec.h"

#include <limits.h>

/* The strings point into the config's text, and are NULL if not given. */
struct configured_server {
    const char *name, *url, *token, *ca_file;
    int line;
    char base[LONGEST_BASE];
};

/* Zero-initialise it. */
struct config {
    char path[PATH_MAX];
    struct buffer text;
    VEC(struct configured_server) servers; /* the first is the default */
};

/* Under sudo it is the caller's. A missing file has no servers. No error quotes the file. */
bool config_read(struct config *config, struct error *err) MUST_CHECK;
void config_free(struct config *config);
