#include "server/profiles/cache.h"

#include <string.h>

static uint64_t key_of(const char *id)
{
    return strtoull(id, NULL, 16);
}

static void open_profile_free(struct open_profile *open)
{
    if (!open)
        return;
    growing_file_close(open->growing);
    if (open->profile)
        memo_attach(open->profile, NULL);
    profile_free(open->profile);
    free(open);
}

void cache_set_limit(struct cache *cache, uint64_t bytes)
{
    cache->limit_bytes = bytes;
    cache->memo.limit_bytes = bytes / 4;
}

void cache_free(struct cache *cache)
{
    vec_each(open, &cache->open)
        open_profile_free(*open);
    vec_free(&cache->open);
    map_free(&cache->index_by_id);
    memo_free(&cache->memo);
}

/* These three need the cache's lock. */
static struct open_profile *find(const struct cache *cache, const char *id)
{
    uint32_t index = map_get(&cache->index_by_id, key_of(id));
    return index == MAP_ABSENT ? NULL : cache->open.items[index];
}

static struct open_profile *add(struct cache *cache, struct short_id id)
{
    size_t index = cache->open.count;
    struct open_profile *open = malloc(sizeof *open);
    if (!open || !vec_reserve(&cache->open, index + 1) ||
        !map_put(&cache->index_by_id, key_of(id.text), (uint32_t)index)) {
        free(open);
        return NULL;
    }
    /* The lock prefers writers, so that a page that polls constantly cannot stop its profile from
     * growing. */
    *open = (struct open_profile){ .id = id,
                                   .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                   .changing = PTHREAD_MUTEX_INITIALIZER,
                                   .references = 1 };
    return cache->open.items[cache->open.count++] = open;
}

/* Returns the entry if the caller must free it, which is slow and so is done outside the lock. */
static struct open_profile *remove_entry(struct cache *cache, struct open_profile *open)
{
    uint32_t index = map_get(&cache->index_by_id, key_of(open->id.text));
    struct open_profile *moved = cache->open.items[index] = cache->open.items[--cache->open.count];
    map_probe(&cache->index_by_id, key_of(moved->id.text))->value_plus_one = index + 1;
    map_remove(&cache->index_by_id, key_of(open->id.text));
    cache->counts.bytes -= open->bytes;
    return --open->references == 0 ? open : NULL;
}

static uint64_t now_in(const struct cache *cache)
{
    return cache->counts.hits + cache->counts.misses;
}

static bool evict_one(struct cache *cache)
{
    struct open_profile *oldest = NULL;
    uint64_t kept = memo_bytes(&cache->memo);
    pthread_mutex_lock(&cache->lock);
    bool is_full = cache->counts.bytes + kept > cache->limit_bytes;
    for (size_t i = 0; is_full && i < cache->open.count; i++) {
        struct open_profile *open = cache->open.items[i];
        if (open->references == 1 && !open->is_pinned && open->used_at != now_in(cache) &&
            (!oldest || open->used_at < oldest->used_at))
            oldest = open;
    }
    oldest = oldest ? remove_entry(cache, oldest) : NULL;
    pthread_mutex_unlock(&cache->lock);
    bool evicted = oldest != NULL;
    open_profile_free(oldest);
    return evicted;
}

struct open_profile *cache_acquire(struct cache *cache, struct short_id id)
{
    pthread_mutex_lock(&cache->lock);
    struct open_profile *open = find(cache, id.text);
    if (open) {
        cache->counts.hits++;
    } else {
        cache->counts.misses++;
        open = add(cache, id);
    }
    if (open) {
        open->references++;
        open->used_at = now_in(cache);
    }
    pthread_mutex_unlock(&cache->lock);
    return open;
}

void cache_touch(struct cache *cache, struct open_profile *open)
{
    pthread_mutex_lock(&cache->lock);
    open->used_at = now_in(cache);
    pthread_mutex_unlock(&cache->lock);
}

void cache_release(struct cache *cache, struct open_profile *open)
{
    pthread_mutex_lock(&cache->lock);
    bool is_unused = --open->references == 0;
    if (open->references == 1 && !open->bytes && find(cache, open->id.text) == open)
        is_unused = remove_entry(cache, open); /* it could not be loaded */
    pthread_mutex_unlock(&cache->lock);
    if (is_unused)
        open_profile_free(open);
    while (evict_one(cache))
        continue;
}

void cache_update_size(struct cache *cache, struct open_profile *open, bool pin)
{
    size_t bytes = profile_memory(open->profile);
    pthread_mutex_lock(&cache->lock);
    if (find(cache, open->id.text) == open)
        cache->counts.bytes += bytes - open->bytes;
    open->bytes = bytes;
    open->is_pinned |= pin;
    pthread_mutex_unlock(&cache->lock);
    while (evict_one(cache))
        continue;
}

void cache_drop(struct cache *cache, const char *id)
{
    pthread_mutex_lock(&cache->lock);
    struct open_profile *open = find(cache, id);
    open = open ? remove_entry(cache, open) : NULL;
    pthread_mutex_unlock(&cache->lock);
    open_profile_free(open);
}

struct cache_counts cache_count(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_counts counts = cache->counts;
    counts.profiles = cache->open.count;
    pthread_mutex_unlock(&cache->lock);
    counts.bytes += memo_bytes(&cache->memo);
    return counts;
}
