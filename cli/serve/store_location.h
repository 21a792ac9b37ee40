/* Where a store is, for each command that takes --store. */
#pragma once

#include "cli/base/args.h"
#include "server/store/store.h"

/* --objects and --store-timeout, which go with a --store in PostgreSQL. */
extern const struct option_spec shared_store_options[];

/* Owns the copy of --store that `options` names. */
struct store_location {
    struct store_options options;
    char *copy;
};

/* Sets the location, which is the fallback without --store, and the objects and the timeout. It
 * erases a password from the command line, so call it early and once. Wrong usage fails with
 * EINVAL. */
bool store_location_parse(struct store_location *location, const struct args *args,
                          const char *fallback, struct error *err) MUST_CHECK;
void store_location_free(struct store_location *location);

/* Has root continue as the folder's owner, who could not read files that root wrote there. */
bool become_store_owner(const char *folder, struct error *err) MUST_CHECK;
