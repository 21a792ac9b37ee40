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

/* Takes ownership of the profile that was read from the path, even on failure. Its ID is a hash of
 * its real path, so links to it survive a restart. A file is added only once. Call it before the
 * server runs, and not with a persistent store. */
bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct short_id *id, struct error *err) MUST_CHECK;
/* Swaps the profile of such a file with another. */
bool catalogue_swap(struct catalogue *catalogue, const char *id, struct profile **profile,
                    struct error *err) MUST_CHECK;
/* Fills in the entry from the profile, and calls store_add. */
bool catalogue_add_upload(struct catalogue *catalogue, struct entry *entry, int hearth_fd,
                          const struct digest *digest, bool *existed, struct error *err) MUST_CHECK;
/* The same for a merge, of which the caller has both the profile and its file. */
bool catalogue_add_merge(struct catalogue *catalogue, struct entry *entry,
                         const struct profile *profile, int hearth_fd, const struct digest *digest,
                         struct error *err) MUST_CHECK;
/* Counts a stored profile's samples again, without displacing anything from the cache. */
bool catalogue_recount(struct catalogue *catalogue, const char *id, struct error *err) MUST_CHECK;
/* Calls store_remove_if. Files that were named on the command line are not deleted. Requests in
 * progress still finish. */
bool catalogue_remove(struct catalogue *catalogue, const char *id, const struct list_query *only_if,
                      struct error *err) MUST_CHECK;
/* Brings growing files up to date, and calls store_list. */
bool catalogue_list(struct catalogue *catalogue, const struct list_query *query,
                    struct entry_page *page, struct error *err) MUST_CHECK;

/* A profile that is locked against changes until profile_handle_close. Zero-initialise it. A thread
 * must not open two handles on one profile, because the second could wait for the first. */
struct profile_handle {
    struct entry entry;
    const struct profile *profile;
    struct catalogue *catalogue;
    struct open_profile *open;
};

/* Loads the profile if necessary, or reads what was added to a growing file. Fails with ENOENT for
 * an unknown ID. */
bool catalogue_read(struct catalogue *catalogue, const char *id, struct profile_handle *handle,
                    struct error *err) MUST_CHECK;
/* The same, without the parts in `omissions` (enum omission bits) and without kernel pointers. The
 * redacted copy is cached like any other profile. The handle's entry is not redacted. */
bool catalogue_read_redacted(struct catalogue *catalogue, const char *id, uint32_t omissions,
                             struct profile_handle *handle, struct error *err) MUST_CHECK;
void profile_handle_close(struct profile_handle *handle); /* for SCOPED */
