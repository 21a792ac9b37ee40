/* The profiles that a server has. Any thread may add and remove while others read. Handlers reach a
 * profile only between catalogue_read and catalogue_done, under its read lock, so that it may grow
 * between requests and outlives its removal for as long as one runs. */
#pragma once

#include "core/base/error.h"
#include "server/growing_file.h"

#include <pthread.h>
#include <stdatomic.h>

struct profile_id {
    char text[17];
};

typedef VEC(struct profile_id) profile_ids;

struct served_profile {
    struct profile_id id;
    char *name;
    bool is_temporary; /* no file holds it, so it ends with the server */
    struct profile *profile;
    pthread_rwlock_t lock;
    pthread_mutex_t following;    /* guards the next, and is taken before the lock */
    struct growing_file *growing; /* NULL unless more may come */
    atomic_uint holders;          /* the catalogue, and each reader */
};

/* Start from CATALOGUE_EMPTY. */
struct catalogue {
    pthread_mutex_t lock; /* guards the list alone */
    VEC(struct served_profile *) entries;
};

#define CATALOGUE_EMPTY                   \
    {                                     \
        .lock = PTHREAD_MUTEX_INITIALIZER \
    }

/* Takes over the profile that was read from the path, even on failure. Its ID comes from its real
 * path, so a link to it outlasts a restart. A file that is there already is not added again. */
bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct profile_id *id, struct error *err) MUST_CHECK;
/* Keeps the .hearth file that an upload became, in memory, under a new ID. The descriptor stays the
 * caller's. This and catalogue_remove are all that know where uploads are kept. */
bool catalogue_add_upload(struct catalogue *catalogue, const char *name, int hearth_fd,
                          struct profile_id *id, struct error *err) MUST_CHECK;
/* It deletes no file that was named to the server. ENOENT for an unknown ID. */
bool catalogue_remove(struct catalogue *catalogue, const char *id, struct error *err) MUST_CHECK;
void catalogue_free(struct catalogue *catalogue); /* once no server uses it */

/* Fills an empty list, oldest first. False when memory runs out. */
bool catalogue_list(struct catalogue *catalogue, profile_ids *ids) MUST_CHECK;

/* First takes in what a growing file has gained. NULL, with ENOENT, for an unknown ID. */
struct served_profile *catalogue_read(struct catalogue *catalogue, const char *id,
                                      struct error *err);
void catalogue_done(struct served_profile **entry); /* for SCOPED; accepts a pointer to NULL */
