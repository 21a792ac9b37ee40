/* The filters and transforms of a command line, as the selection that the routes also take. */
#pragma once

#include "cli/base/args.h"
#include "core/query/select/selection_params.h"

/* Adds each selector that was given as a parameter, in the order typed. */
bool params_add_selectors(struct params *params, const struct args *args, struct error *err)
    MUST_CHECK;
/* Adds the option's value under `key`, if it was given. */
bool params_add_option(struct params *params, const char *key, const struct args *args,
                       enum option_id id, struct error *err) MUST_CHECK;

/* Fails only on wrong usage. The selection points into the args. */
bool selection_from_flags(struct selection *selection, const struct args *args, struct error *err)
    MUST_CHECK;
/* Resolves the selection in the profile. Unlike a route, it also rejects a thread's name that the
 * profile lacks and a time range outside it, since those are most likely typing mistakes. */
bool selection_fit(struct selection *selection, const struct profile *profile, struct error *err)
    MUST_CHECK;
