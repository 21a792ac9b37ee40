/* The profiles that a server has. Handlers reach one only between catalogue_read and
 * catalogue_done, under its read lock, so that it may grow between requests. */
#pragma once

#include "core/base/error.h"
#include "server/growing_file.h"

#include <pthread.h>

struct profile_id {
    char text[17];
};

struct served_profile {
    struct profile_id id;
    char *name;
    struct profile *profile;
    pthread_rwlock_t lock;
    pthread_mutex_t following;    /* guards the next, and is taken before the lock */
    struct growing_file *growing; /* NULL unless more may come */
};

/* Zero-initialised means empty. Add to it only while no server uses it. */
struct catalogue {
    VEC(struct served_profile *) entries;
};

/* Takes over the profile that was read from the path, even on failure. Its ID comes from its real
 * path, so a link to it outlasts a restart. A file that is there already is not added again. */
bool catalogue_add_file(struct catalogue *catalogue, const char *path, struct profile *profile,
                        struct error *err) MUST_CHECK;
void catalogue_free(struct catalogue *catalogue);

size_t catalogue_count(const struct catalogue *catalogue);
const char *catalogue_id_at(const struct catalogue *catalogue, size_t index);

/* First takes in what a growing file has gained. NULL if there is no such profile. */
struct served_profile *catalogue_read(const struct catalogue *catalogue, const char *id);
void catalogue_done(struct served_profile **entry); /* for SCOPED; accepts a pointer to NULL */
