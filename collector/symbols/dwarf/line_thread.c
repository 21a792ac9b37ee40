#include "collector/symbols/dwarf/line_thread.h"

#include "core/base/io.h"

#include <errno.h>
#include <pthread.h>

struct job {
    struct debug_info *info;
    struct line_batch batch;
    bool last;
    struct job *next;
};

/* One list in order of arrival: the jobs before `pending` wait to be collected. */
struct line_thread {
    pthread_t thread;
    const atomic_bool *cancelled;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct job *first, *final, *pending;
    bool stopping;
};

static void *run_jobs(void *context)
{
    struct line_thread *thread = context;
    pthread_setname_np(pthread_self(), "hearth-lines");
    pthread_mutex_lock(&thread->lock);
    while (thread->pending || !thread->stopping) {
        struct job *job = thread->pending;
        if (!job) {
            pthread_cond_wait(&thread->changed, &thread->lock);
            continue;
        }
        bool wanted = job->batch.lookups.count && !thread->stopping && !*thread->cancelled;
        pthread_mutex_unlock(&thread->lock);
        if (wanted)
            debug_info_resolve(job->info, &job->batch, thread->cancelled);
        if (job->last)
            debug_info_free(job->info);
        pthread_mutex_lock(&thread->lock);
        thread->pending = job->next;
        pthread_cond_broadcast(&thread->changed);
    }
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}

struct line_thread *line_thread_start(const atomic_bool *cancelled, struct error *err)
{
    struct line_thread *thread = malloc(sizeof *thread);
    if (!thread) {
        error_no_memory(err);
        return NULL;
    }
    *thread = (struct line_thread){ .cancelled = cancelled,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER };
    errno = pthread_create(&thread->thread, NULL, run_jobs, thread);
    if (errno == 0)
        return thread;
    error_errno(err, "cannot start a thread; check `ulimit -u`");
    free(thread);
    return NULL;
}

static struct job *free_job(struct job *job)
{
    struct job *next = job->next;
    line_batch_free(&job->batch);
    free(job);
    return next;
}

void line_thread_stop(struct line_thread *thread)
{
    if (!thread)
        return;
    pthread_mutex_lock(&thread->lock);
    thread->stopping = true;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
    pthread_join(thread->thread, NULL);
    while (thread->first)
        thread->first = free_job(thread->first);
    free(thread);
}

bool line_thread_send(struct line_thread *thread, struct debug_info *info, struct line_batch *batch,
                      bool last)
{
    struct job *job = malloc(sizeof *job);
    if (!job)
        return false;
    *job = (struct job){ .info = info, .batch = *batch, .last = last };
    *batch = (struct line_batch){ 0 };
    pthread_mutex_lock(&thread->lock);
    if (thread->first)
        thread->final->next = job;
    else
        thread->first = job;
    thread->final = job;
    if (!thread->pending)
        thread->pending = job;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
    return true;
}

bool line_thread_collect(struct line_thread *thread, struct builder *builder, int wait_ms)
{
    int64_t deadline = monotonic_ns() + wait_ms * NS_PER_MS;
    struct timespec until = { deadline / NS_PER_SECOND, deadline % NS_PER_SECOND };
    pthread_mutex_lock(&thread->lock);
    while (wait_ms && thread->pending &&
           pthread_cond_clockwait(&thread->changed, &thread->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    struct job *job = thread->first, *end = thread->pending;
    thread->first = end;
    pthread_mutex_unlock(&thread->lock);
    for (; job != end; job = free_job(job))
        line_batch_apply(&job->batch, builder);
    return !end;
}
