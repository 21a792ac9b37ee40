/* Chooses the server, token and certificate authority. A token is sent only to the server that it
 * was given for. */
#pragma once

#include "cli/base/args.h"
#include "cli/remote/address.h"

#include <limits.h>

/* The options for reaching a server. A command without them reads a URL with the defaults. */
extern const struct option_spec remote_options[];

struct remote {
    struct address address;
    char token[MAX_CLIENT_TOKEN + 1]; /* or "" */
    char token_source[PATH_MAX];      /* where the user gave it, in words */
    char ca_file[PATH_MAX];           /* "" for the system's authorities */
    bool withheld_token;              /* HEARTH_TOKEN is set, but not for this server */
    uint64_t retries;
};

/* Call it at the start of main, because a server removes HEARTH_TOKEN from the environment. */
void remote_save_environment(void);

/* These fail with EINVAL on wrong usage. */

/* Uses the server that --server, HEARTH_SERVER or the config file names. It must have a token. */
bool remote_of_team(struct remote *remote, const struct args *args, struct error *err) MUST_CHECK;
/* Uses the server of a URL that was given as input, which may come from anyone. */
bool remote_of_url(struct remote *remote, const struct args *args, const char *url,
                   struct error *err) MUST_CHECK;

/* Reads --token-file again, if it was given. The token stays if that fails. */
void remote_reread_token(struct remote *remote, const struct args *args);

/* Ends the error's text with what to do about a missing or refused token. */
bool remote_advise_on_token(const struct remote *remote, struct error *err);
