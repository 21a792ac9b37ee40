/* An LRU cache of loaded profiles. It never evicts the most recent one, one that is in use, or a
 * pinned one. Any thread may call these. */
#pragma once

#include "core/query/memo.h"
#include "server/base/secrets.h"
#include "server/profiles/growing_file.h"

#include <pthread.h>

struct open_profile {
    struct short_id id;
    pthread_rwlock_t lock;    /* guards the next two, which may change between requests */
    struct profile *profile;  /* NULL until it is loaded */
    uint64_t version;         /* of its contents, or of their original; 0 if they cannot change */
    pthread_mutex_t changing; /* held to load or follow it, and taken before the lock */
    struct growing_file *growing; /* NULL unless the file may still grow */

    /* These are private to the cache. */
    size_t references, bytes;
    uint64_t used_at;
    bool is_pinned;
};

struct cache_counts {
    uint64_t profiles, bytes, hits, misses;
};

/* Start from CACHE_EMPTY. */
struct cache {
    pthread_mutex_t lock;
    uint64_t limit_bytes; /* for the profiles and the memo together */
    struct memo memo;
    VEC(struct open_profile *) open;
    struct map index_by_id;
    struct cache_counts counts;
};

#define DEFAULT_CACHE_BYTES (UINT64_C(1) << 30)
#define CACHE_EMPTY                                                \
    {                                                              \
        PTHREAD_MUTEX_INITIALIZER, DEFAULT_CACHE_BYTES, MEMO_EMPTY \
    }

/* Call it before the cache is used. Until then, queries keep nothing. */
void cache_set_limit(struct cache *cache, uint64_t bytes);
void cache_free(struct cache *cache); /* after every entry is released */

/* Returns the entry with this ID, or a new one for the caller to load. Returns NULL if memory runs
 * out. */
struct open_profile *cache_acquire(struct cache *cache, struct short_id id);
void cache_release(struct cache *cache, struct open_profile *open);
/* Call it with `changing` held, once the profile is loaded or has changed. Pin one that cannot be
 * loaded again. */
void cache_update_size(struct cache *cache, struct open_profile *open, bool pin);
void cache_touch(struct cache *cache,
                 struct open_profile *open); /* marks it as most recently used */
/* Removes the entry. Its current users keep it until they release it. */
void cache_drop(struct cache *cache, const char *id);
struct cache_counts cache_count(struct cache *cache);
