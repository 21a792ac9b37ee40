/* The profiles that a server has: the store lists them, and the cache holds those in use. Any
 * thread may add and remove while others read. */
#pragma once

#include "server/profiles/cache.h"
#include "server/store/store.h"

/* Start from CATALOGUE_EMPTY, and give it a store, which it then owns. */
struct catalogue {
    struct store *store;
    struct cache cache;
    VEC(struct short_id) followed; /* files that may grow; fixed once the server runs */
};

#define CATALOGUE_EMPTY      \
    {                        \
        .cache = CACHE_EMPTY \
    }

void catalogue_free(struct catalogue *catalogue); /* once no server uses it */

/* Takes over the profile that was read from the path, even on failure. Its ID comes from its real
 * path, so a link to it outlasts a restart. A file that is there already is not added again. Call
 * it before the server runs, and not with a lasting store. */
bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct short_id *id, struct error *err) MUST_CHECK;
/* Swaps the profile of such a file with another. */
bool catalogue_swap(struct catalogue *catalogue, const char *id, struct profile **profile,
                    struct error *err) MUST_CHECK;
/* As store_add, once it has filled in what the profile itself tells. */
bool catalogue_add_upload(struct catalogue *catalogue, struct entry *entry, int hearth_fd,
                          const struct digest *digest, bool *existed, struct error *err) MUST_CHECK;
/* It deletes no file that was named to the server. Requests under way still finish. */
bool catalogue_remove(struct catalogue *catalogue, const char *id, struct error *err) MUST_CHECK;
/* As store_list, once growing files are up to date. */
bool catalogue_list(struct catalogue *catalogue, const struct list_query *query,
                    struct entry_page *page, struct error *err) MUST_CHECK;

/* A profile that stays as it is until loan_end. Zero-initialise it. A thread that needs one
 * profile twice must use one loan, since a second could wait for the first. */
struct loan {
    struct entry entry;
    const struct profile *profile;
    struct catalogue *catalogue;
    struct open_profile *open;
};

/* Loads it if need be, or takes in what a growing file has gained. ENOENT for an unknown ID. */
bool catalogue_read(struct catalogue *catalogue, const char *id, struct loan *loan,
                    struct error *err) MUST_CHECK;
/* The same, less those enum omission bits and any kernel pointers. The redacted copy is cached
 * like any other profile. The loan's entry is not redacted. */
bool catalogue_read_redacted(struct catalogue *catalogue, const char *id, uint32_t omissions,
                             struct loan *loan, struct error *err) MUST_CHECK;
void loan_end(struct loan *loan); /* for SCOPED */
