/* Encoded roll-ups that are slow to fetch or to make, by a key whose contents never change. It
 * forgets those that were used longest ago. Any thread may call these. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "core/base/vec.h"

#include <pthread.h>

struct cached_file {
    uint64_t key, used_at;
    struct buffer bytes;
};

/* Start from FILE_CACHE_EMPTY. */
struct file_cache {
    pthread_mutex_t lock;
    VEC(struct cached_file) files;
    struct map index_by_key;
    uint64_t bytes, clock;
};

#define FILE_CACHE_EMPTY          \
    {                             \
        PTHREAD_MUTEX_INITIALIZER \
    }

void file_cache_free(struct file_cache *cache);
/* Appends a copy, and returns whether there was one. */
bool file_cache_get(struct file_cache *cache, uint64_t key, struct buffer *bytes);
void file_cache_put(struct file_cache *cache, uint64_t key, const struct buffer *bytes);
