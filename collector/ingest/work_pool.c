#include "collector/ingest/work_pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { ITEMS_IN_A_RANGE = 16 };

struct work_pool {
    work_fn *work;
    void *context;
    atomic_size_t next; /* the first item that no thread has taken */

    pthread_mutex_t lock;
    pthread_cond_t begun, ended;
    size_t count, busy, numbered;
    bool closed;

    size_t started;
    pthread_t helpers[];
};

static void take_ranges(struct work_pool *pool, size_t thread, size_t count)
{
    for (size_t first; (first = atomic_fetch_add(&pool->next, ITEMS_IN_A_RANGE)) < count;)
        pool->work(pool->context, thread, first, MIN(first + ITEMS_IN_A_RANGE, count));
}

/* A helper that gets no CPU in time is not waited for. */
static void *run_helper(void *context)
{
    struct work_pool *pool = context;
    pthread_setname_np(pthread_self(), "hearth-worker");
    pthread_mutex_lock(&pool->lock);
    size_t thread = ++pool->numbered;
    while (!pool->closed) {
        size_t count = pool->count;
        if (pool->next >= count) {
            pthread_cond_wait(&pool->begun, &pool->lock);
            continue;
        }
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        take_ranges(pool, thread, count);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->ended);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct work_pool *work_pool_new(size_t helpers, work_fn *work, void *context)
{
    struct work_pool *pool = malloc(sizeof *pool + helpers * sizeof *pool->helpers);
    if (!pool)
        return NULL;
    *pool = (struct work_pool){ .work = work,
                                .context = context,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .begun = PTHREAD_COND_INITIALIZER,
                                .ended = PTHREAD_COND_INITIALIZER };
    while (pool->started < helpers &&
           pthread_create(&pool->helpers[pool->started], NULL, run_helper, pool) == 0)
        pool->started++;
    return pool;
}

void work_pool_run(struct work_pool *pool, size_t count)
{
    pthread_mutex_lock(&pool->lock);
    pool->next = 0;
    pool->count = count;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->begun);
    take_ranges(pool, 0, count);
    pthread_mutex_lock(&pool->lock);
    while (pool->busy)
        pthread_cond_wait(&pool->ended, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void work_pool_free(struct work_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closed = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->begun);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i], NULL);
    free(pool);
}
