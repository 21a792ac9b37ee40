/* The options that only `hearth serve` has, for a server that runs unattended. */
#pragma once

#include "cli/base/account.h"
#include "cli/base/args.h"
#include "core/base/text.h"
#include "server/server.h"

extern const struct option_spec service_options[];

/* It must outlive the site, and not move. */
struct service {
    bool has_user, hides_token;
    struct account user;    /* --user, or whoever called sudo */
    const char *access_log; /* a path, "-" or "off" */
    struct short_text memory_limit, time_limit;
    const char *converter[12];
};

/* Sets the site's limits, and reads its key. `store` is its location, or NULL. Wrong usage fails
 * with EINVAL. */
bool service_parse(struct service *service, struct site *site, const struct args *args,
                   const char *store, struct error *err) MUST_CHECK;
/* Switches to the user, if there is one, after creating the store's folder for them if
 * necessary. */
bool service_drop_root(const struct service *service, const char *store, struct error *err)
    MUST_CHECK;
/* Call it after service_drop_root. */
bool service_open_log(const struct service *service, struct access_log *log, struct error *err)
    MUST_CHECK;
/* Warns about anything unsafe in how the site is served. */
void service_warn(const struct site *site);
