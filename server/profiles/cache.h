/* The profiles that are in memory. Past its limit it lets go of those that were used longest ago,
 * but not of the latest, nor of one that is in use or pinned. Any thread may call these. */
#pragma once

#include "server/base/secrets.h"
#include "server/profiles/growing_file.h"

#include <pthread.h>

struct open_profile {
    struct short_id id;
    pthread_rwlock_t lock;    /* guards the next two, which may change between requests */
    struct profile *profile;  /* NULL until it is loaded */
    uint64_t version;         /* of what it holds, or was copied from; 0 if that cannot change */
    pthread_mutex_t changing; /* held to load or follow it, and taken before the lock */
    struct growing_file *growing; /* NULL unless more may come */

    /* The cache's own. */
    size_t holders, bytes;
    uint64_t used_at;
    bool is_pinned;
};

struct cache_counts {
    uint64_t profiles, bytes, hits, misses;
};

/* Start from CACHE_EMPTY. */
struct cache {
    pthread_mutex_t lock;
    uint64_t limit_bytes;
    VEC(struct open_profile *) open;
    struct map index_by_id;
    struct cache_counts counts;
};

#define USUAL_CACHE_BYTES (UINT64_C(1) << 30)
#define CACHE_EMPTY                                  \
    {                                                \
        PTHREAD_MUTEX_INITIALIZER, USUAL_CACHE_BYTES \
    }

void cache_free(struct cache *cache); /* once nothing is held */

/* The one with this ID, or a new one for the caller to load. NULL when memory runs out. */
struct open_profile *cache_hold(struct cache *cache, struct short_id id);
void cache_let_go(struct cache *cache, struct open_profile *open);
/* Call it with `changing` held, once the profile is loaded or has changed. Pin one that cannot be
 * loaded again. */
void cache_weigh(struct cache *cache, struct open_profile *open, bool pin);
void cache_touch(struct cache *cache, struct open_profile *open); /* makes it the latest */
/* Those who hold it keep it until they let go. */
void cache_drop(struct cache *cache, const char *id);
struct cache_counts cache_count(struct cache *cache);
