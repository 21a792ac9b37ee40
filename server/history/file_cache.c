#include "server/history/file_cache.h"

#include "core/base/oom.h"

#include <string.h>

enum { LIMIT_BYTES = 128 << 20, LARGEST_FILE = LIMIT_BYTES / 8 };

void file_cache_free(struct file_cache *cache)
{
    vec_each(file, &cache->files)
        buffer_free(&file->bytes);
    vec_free(&cache->files);
    map_free(&cache->index_by_key);
}

bool file_cache_get(struct file_cache *cache, uint64_t key, struct buffer *bytes)
{
    pthread_mutex_lock(&cache->lock);
    uint32_t index = map_get(&cache->index_by_key, key);
    if (index != MAP_ABSENT) {
        struct cached_file *file = &cache->files.items[index];
        file->used_at = ++cache->clock;
        buffer_add(bytes, file->bytes.data, file->bytes.size);
    }
    pthread_mutex_unlock(&cache->lock);
    return index != MAP_ABSENT;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct cached_file *a = left, *b = right;
    return COMPARE(b->used_at, a->used_at);
}

static uint64_t size_of(const struct buffer *bytes)
{
    return bytes->size + 2 * sizeof(struct cached_file);
}

/* A quarter goes at once, so that the sort is rare. */
static void evict(struct file_cache *cache)
{
    vec_sort(&cache->files, compare_newest_first);
    while (cache->bytes > LIMIT_BYTES - LIMIT_BYTES / 4) {
        cache->bytes -= size_of(&vec_last(&cache->files).bytes);
        buffer_free(&cache->files.items[--cache->files.count].bytes);
    }
    map_free(&cache->index_by_key);
    for (uint32_t index = 0; index < cache->files.count; index++)
        if (!map_put(&cache->index_by_key, cache->files.items[index].key, index))
            return;
}

void file_cache_put(struct file_cache *cache, uint64_t key, const struct buffer *bytes)
{
    struct buffer copy = { .size = bytes->size, .capacity = bytes->size };
    copy.data = bytes->size && bytes->size <= LARGEST_FILE ? oom_check(malloc(bytes->size)) : NULL;
    if (!copy.data)
        return;
    memcpy(copy.data, bytes->data, bytes->size);
    pthread_mutex_lock(&cache->lock);
    uint32_t index = (uint32_t)cache->files.count;
    if (map_get(&cache->index_by_key, key) == MAP_ABSENT && vec_reserve(&cache->files, index + 1) &&
        map_put(&cache->index_by_key, key, index)) {
        cache->files.items[cache->files.count++] =
            (struct cached_file){ key, ++cache->clock, copy };
        cache->bytes += size_of(&copy);
    } else {
        buffer_free(&copy);
    }
    if (cache->bytes > LIMIT_BYTES)
        evict(cache);
    pthread_mutex_unlock(&cache->lock);
}
