/* Results that queries keep for later queries on the same profile, so that a zoom or a search does
 * not build the call tree again. The least recently used go first. Any thread may call these. */
#pragma once

#include "core/base/buffer.h"
#include "core/profile/profile.h"

#include <pthread.h>

struct memo_entry;

/* Start from MEMO_EMPTY, and set the limit. A result that is in use may exceed it. */
struct memo {
    pthread_mutex_t lock;
    pthread_cond_t settled;
    uint64_t limit_bytes, bytes, clock;
    VEC(struct memo_entry *) entries;
};

#define MEMO_EMPTY                                          \
    {                                                       \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER \
    }

void memo_free(struct memo *memo); /* after every profile is detached */
uint64_t memo_bytes(struct memo *memo);

/* Drops what is kept of a profile, and keeps its later results in `memo`, or nowhere if that is
 * NULL. Call it whenever an attached profile has changed, and before it is freed. No query may be
 * using the profile. */
void memo_attach(struct profile *profile, struct memo *memo);

/* One use of a result. Zero-initialise it. A thread that is computing one result must not claim
 * another. */
struct memo_claim {
    struct memo *memo;
    struct memo_entry *entry;
};

/* Returns the result with this key, which is valid until memo_release and must not be changed. It
 * waits if another thread is computing it. After NULL, the caller computes it. */
const void *memo_claim(struct memo_claim *claim, const struct profile *profile,
                       const struct buffer *key);
/* Hands over a copy of the `size` bytes at `result`, which own about `bytes` more. `release` frees
 * what they own. If nothing can be kept, it releases the claim and the caller remains the owner. */
void memo_keep(struct memo_claim *claim, const void *result, size_t size, size_t bytes,
               void (*release)(void *result));
void memo_release(struct memo_claim *claim); /* for SCOPED */
