#include "core/query/memo.h"

#include <string.h>

enum { MAX_ENTRIES = 64 };

struct memo_entry {
    const struct profile *profile;
    void *result; /* NULL while its only user computes it */
    void (*release)(void *result);
    size_t users, bytes, key_size;
    uint64_t used_at;
    char key[];
};

static void entry_free(struct memo_entry *entry)
{
    if (entry && entry->result) {
        entry->release(entry->result);
        free(entry->result);
    }
    free(entry);
}

/* These three need the lock. */
static struct memo_entry *find(const struct memo *memo, const struct profile *profile,
                               const struct buffer *key)
{
    vec_each(slot, &memo->entries) {
        struct memo_entry *entry = *slot;
        if (entry->profile == profile && entry->key_size == key->size &&
            memcmp(entry->key, key->data, key->size) == 0)
            return entry;
    }
    return NULL;
}

static struct memo_entry *add(struct memo *memo, const struct profile *profile,
                              const struct buffer *key)
{
    struct memo_entry *entry = calloc(1, sizeof *entry + key->size);
    if (!entry || !vec_push(&memo->entries, entry)) {
        free(entry);
        return NULL;
    }
    entry->profile = profile;
    entry->key_size = key->size;
    memcpy(entry->key, key->data, key->size);
    return entry;
}

static struct memo_entry *take_out(struct memo *memo, struct memo_entry *entry)
{
    vec_each(slot, &memo->entries)
        if (*slot == entry)
            *slot = vec_last(&memo->entries);
    memo->entries.count--;
    memo->bytes -= entry->bytes;
    return entry;
}

/* Drops one entry of a profile or, without one, an entry that does not fit. Freeing is slow, so it
 * is done outside the lock. */
static bool drop_one(struct memo *memo, const struct profile *profile)
{
    struct memo_entry *oldest = NULL;
    pthread_mutex_lock(&memo->lock);
    bool is_full = memo->bytes > memo->limit_bytes || memo->entries.count > MAX_ENTRIES;
    vec_each(slot, &memo->entries) {
        struct memo_entry *entry = *slot;
        bool may_go = profile ? entry->profile == profile : is_full && !entry->users;
        if (may_go && (!oldest || entry->used_at < oldest->used_at))
            oldest = entry;
    }
    if (oldest)
        take_out(memo, oldest);
    pthread_mutex_unlock(&memo->lock);
    bool dropped = oldest != NULL;
    entry_free(oldest);
    return dropped;
}

void memo_free(struct memo *memo)
{
    vec_free(&memo->entries);
}

uint64_t memo_bytes(struct memo *memo)
{
    pthread_mutex_lock(&memo->lock);
    uint64_t bytes = memo->bytes;
    pthread_mutex_unlock(&memo->lock);
    return bytes;
}

void memo_attach(struct profile *profile, struct memo *memo)
{
    while (profile->memo && drop_one(profile->memo, profile))
        continue;
    profile->memo = memo;
}

const void *memo_claim(struct memo_claim *claim, const struct profile *profile,
                       const struct buffer *key)
{
    struct memo *memo = profile->memo;
    if (!memo || key->failed)
        return NULL;
    struct memo_entry *entry;
    pthread_mutex_lock(&memo->lock);
    while ((entry = find(memo, profile, key)) && !entry->result)
        pthread_cond_wait(&memo->settled, &memo->lock);
    if (!entry)
        entry = add(memo, profile, key);
    if (entry) {
        entry->users++;
        entry->used_at = ++memo->clock;
        *claim = (struct memo_claim){ memo, entry };
    }
    pthread_mutex_unlock(&memo->lock);
    return entry ? entry->result : NULL;
}

void memo_keep(struct memo_claim *claim, const void *result, size_t size, size_t bytes,
               void (*release)(void *result))
{
    struct memo *memo = claim->memo;
    void *copy = memo && bytes <= memo->limit_bytes ? malloc(size) : NULL;
    if (!copy) {
        memo_release(claim);
        return;
    }
    memcpy(copy, result, size);
    pthread_mutex_lock(&memo->lock);
    claim->entry->result = copy;
    claim->entry->release = release;
    claim->entry->bytes = size + bytes;
    memo->bytes += claim->entry->bytes;
    pthread_cond_broadcast(&memo->settled);
    pthread_mutex_unlock(&memo->lock);
}

void memo_release(struct memo_claim *claim)
{
    struct memo *memo = claim->memo;
    if (!memo)
        return;
    pthread_mutex_lock(&memo->lock);
    claim->entry->users--;
    if (!claim->entry->result) {
        entry_free(take_out(memo, claim->entry));
        pthread_cond_broadcast(&memo->settled);
    }
    pthread_mutex_unlock(&memo->lock);
    *claim = (struct memo_claim){ 0 };
    while (drop_one(memo, NULL))
        continue;
}
