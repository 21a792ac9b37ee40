/* The options that only `hearth serve` has, for a server that runs unattended. */
#pragma once

#include "cli/base/account.h"
#include "cli/base/args.h"
#include "core/base/text.h"
#include "server/server.h"

extern const struct option_spec hosting_options[];

/* It must outlive the site, and not move. */
struct hosting {
    bool has_user, hides_token;
    struct account user;    /* --user, or whoever called sudo */
    const char *access_log; /* a path, "-" or "off" */
    struct short_text memory_limit, time_limit;
    const char *converter[12];
};

/* Sets the site's limits, and reads its key. `store` is a folder, or NULL. Wrong usage fails with
 * EINVAL. */
bool hosting_parse(struct hosting *hosting, struct site *site, const struct args *args,
                   const char *store, struct error *err) MUST_CHECK;
/* Becomes the user, if there is one, having made the store's folder for them if need be. */
bool hosting_give_up_root(const struct hosting *hosting, const char *store, struct error *err)
    MUST_CHECK;
/* Call it once root is given up. */
bool hosting_open_log(const struct hosting *hosting, struct access_log *log, struct error *err)
    MUST_CHECK;
/* Says what is unsafe about how the site is served. */
void hosting_warn(const struct site *site);
