/* Which server to ask, and with what. A token goes only to the server that it was given for. */
#pragma once

#include "cli/base/args.h"
#include "cli/remote/address.h"

#include <limits.h>

/* How to reach a server. A command that lacks them reads a URL with the usual ones. */
extern const struct option_spec remote_options[];

struct remote {
    struct address address;
    char token[LONGEST_CLIENT_TOKEN + 1]; /* or "" */
    char token_source[PATH_MAX];          /* where the user gave it, in words */
    char ca_file[PATH_MAX];               /* "" for the system's authorities */
    bool withheld_token;                  /* HEARTH_TOKEN is set, but not for this server */
    uint64_t retries;
    bool quiet;
};

/* Call it first of all, since a server takes HEARTH_TOKEN out of the environment. */
void remote_note_environment(void);

/* These fail with EINVAL on wrong usage. */

/* The server that --server, HEARTH_SERVER or the config file names. It must have a token. */
bool remote_of_team(struct remote *remote, const struct args *args, struct error *err) MUST_CHECK;
/* The server of a URL that was given as input, which anybody may have made up. */
bool remote_of_url(struct remote *remote, const struct args *args, const char *url,
                   struct error *err) MUST_CHECK;

/* Ends the error's text with what to do about a missing or refused token. */
bool remote_advise_on_token(const struct remote *remote, struct error *err);
