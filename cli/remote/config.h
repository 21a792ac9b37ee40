/* The user's file of servers, which docs/reference/pushing.md describes. */
#pragma once

#include "cli/remote/address.h"
#include "core/base/vec.h"

#include <limits.h>

/* It owns its strings, which are NULL if they are not given. */
struct configured_server {
    char *name, *url, *token, *ca_file;
    uint64_t line;
    char base[MAX_BASE];
};

/* Zero-initialise it. */
struct config {
    char path[PATH_MAX];
    VEC(struct configured_server) servers; /* the first is the default */
};

/* Under sudo it reads the caller's file. A missing file has no servers. Errors never quote the
 * file, since any line may contain a token. */
bool config_read(struct config *config, struct error *err) MUST_CHECK;
void config_free(struct config *config);

/* Returns the server with this name in any letter case, or NULL. An exact match wins. */
const struct configured_server *config_find(const struct config *config, const char *name);
