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
    const struct args *args;
    bool opens_browser;
    struct server *server; /* once started */
    int signal_fd;
    pid_t browser;
};

#define SERVING_EMPTY                                                                  \
    {                                                                                  \
        .site.listener.fd = -1, .site.catalogue = CATALOGUE_EMPTY, .site.stop_fd = -1, \
        .signal_fd = -1                                                                \
    }

/* Opens the socket, which no started program inherits, so that a busy port fails before any work
 * is done. It also moves HEARTH_TOKEN out of the environment. Wrong usage fails with EINVAL. */
bool serving_prepare(struct serving *serving, const struct args *args, struct error *err)
    MUST_CHECK;
/* Loads the files, or without any the usual input, and then gives up root if it came from sudo. */
bool serving_load(struct serving *serving, const char *const *paths, size_t path_count,
                  struct error *err) MUST_CHECK;
/* Prints the URL as a line of its own on `url_out`, and opens the browser. Call it while the
 * process has one thread. */
bool serving_start(struct serving *serving, FILE *url_out, struct error *err) MUST_CHECK;
/* Without a socket (-1), waits for SIGINT or SIGTERM. With one, waits instead for a message, which
 * it takes; false if the socket closes. */
bool serving_wait(struct serving *serving, int socket);
void serving_free(struct serving *serving); /* stops the server */
