/* Serving profiles until Ctrl-C, as `serve` and `run` both do. */
#pragma once

#include "cli/args.h"
#include "server/server.h"

#include <stdio.h>

/* --listen and --no-open. */
extern const struct option_spec serving_options[];

/* Start from SERVING_EMPTY. */
struct serving {
    struct site site;
    bool opens_browser;
};

#define SERVING_EMPTY          \
    {                          \
        .site.listener.fd = -1 \
    }

/* Opens the socket, which no started program inherits, so that a busy port fails before any work
 * is done. It also moves HEARTH_TOKEN out of the environment. Wrong usage fails with EINVAL. */
bool serving_prepare(struct serving *serving, const struct args *args, struct error *err)
    MUST_CHECK;
/* Loads the files, gives up root if it came from sudo, prints the URL as a line of its own on
 * `url_out`, opens the browser, and serves until SIGINT or SIGTERM. Call it while the process has
 * one thread. */
bool serving_run(struct serving *serving, const char *const *paths, size_t path_count,
                 FILE *url_out, struct error *err) MUST_CHECK;
void serving_free(struct serving *serving);
