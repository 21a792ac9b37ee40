/* Serving profiles until Ctrl-C, as `serve` and `run` both do. */
#pragma once

#include "cli/base/args.h"
#include "cli/serve/history_options.h"
#include "cli/serve/service.h"
#include "cli/serve/storage.h"
#include "core/base/buffer.h"
#include "server/profiles/recount.h"
#include "server/profiles/retention.h"
#include "server/profiles/warm_up.h"
#include "server/server.h"
#include "server/store/upkeep.h"

#include <stdio.h>

/* --listen, --public-url and --no-open. */
extern const struct option_spec serving_options[];

/* Start from SERVING_EMPTY. */
struct serving {
    struct site site;
    const struct args *args;
    const char *page_query; /* unless NULL, the view to open, from its "?" */
    /* Sees each file as it is loaded, and may reject it or set page_query. It may be NULL. */
    bool (*on_load)(struct serving *serving, const struct profile *profile, struct error *err);
    void *context;   /* for on_load */
    bool is_service; /* the command has service_options; another may mean its own by --user */
    bool opens_history;
    struct service service;
    struct storage storage;
    struct history_options history_options;
    int agent_folder; /* until the history has it */
    struct retention *retention;
    struct recount *recount;
    struct upkeep *upkeep;
    struct warm_up *warm_up;
    struct server *server; /* once started */
    int signal_fd;
    pid_t browser;
};

#define SERVING_EMPTY                                                                  \
    {                                                                                  \
        .site.listener.fd = -1, .site.catalogue = CATALOGUE_EMPTY, .site.stop_fd = -1, \
        .site.log = ACCESS_LOG_OFF, .signal_fd = -1, .agent_folder = -1,               \
        .site.converter.lock = PTHREAD_MUTEX_INITIALIZER                               \
    }

/* Opens the socket, which no started program inherits, so that a busy port fails before any work
 * is done. It also moves HEARTH_TOKEN out of the environment. Wrong usage fails with EINVAL. */
bool serving_prepare(struct serving *serving, const struct args *args, struct error *err)
    MUST_CHECK;
/* Call it in the process that will serve. serving_load does. */
bool serving_open_store(struct serving *serving, struct error *err) MUST_CHECK;
/* Loads the files, or without any the usual input, and then drops root for --user or sudo's
 * caller. */
bool serving_load(struct serving *serving, const char *const *paths, size_t path_count,
                  struct error *err) MUST_CHECK;
/* Prints the URL as a line of its own on `url_out`, and opens the browser. Call it while the
 * process has one thread. */
bool serving_start(struct serving *serving, FILE *url_out, struct error *err) MUST_CHECK;
/* Without a socket (-1), waits for SIGINT, or for SIGTERM and then for the requests that are in
 * progress. With one, waits instead for a message, which it takes; false if the socket closes. */
bool serving_wait(struct serving *serving, int socket);
/* All of those in turn, on the files that the operands or -i name. Returns the exit status. */
int serving_run(struct serving *serving, const struct args *args, struct error *err);
void serving_free(struct serving *serving); /* stops the server */
