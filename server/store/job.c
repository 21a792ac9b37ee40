#include "server/store/job.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>

struct job {
    struct database *database;
    struct job_plan plan;
    int stop_fd;
    sem_t has_run;
    pthread_t thread;
};

static bool is_stopped_within(const struct job *job, int ms)
{
    return poll(&(struct pollfd){ job->stop_fd, POLLIN }, 1, ms) > 0;
}

static bool run(struct job *job, bool *is_done, struct error *err)
{
    SCOPED(named_lock_release) struct named_lock lock = { 0 };
    if (job->database && !named_lock_try(&lock, job->database, job->plan.name, err))
        return false;
    if (job->database && !lock.is_held)
        return true;
    do {
        *is_done = true;
        if (!job->plan.step(job->plan.context, is_done, err))
            return false;
    } while (!*is_done && !is_stopped_within(job, 0));
    return true;
}

static void *repeat(void *context)
{
    struct job *job = context;
    struct error last = { 0 };
    bool is_first = true;
    do {
        struct error err = { 0 };
        bool is_done = false;
        if (run(job, &is_done, &err))
            err = (struct error){ 0 };
        else if (strcmp(err.text, last.text) != 0) /* an outage is printed once */
            fprintf(stderr, "hearth: cannot %s: %s\n", job->plan.name, err.text);
        last = err;
        if (is_first)
            sem_post(&job->has_run);
        is_first = false;
        if (job->plan.runs_once && is_done && !err.code)
            break;
    } while (!is_stopped_within(job, job->plan.pause_ms));
    return NULL;
}

struct job *job_start(struct database *database, const struct job_plan *plan, struct error *err)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        error_no_memory(err);
        return NULL;
    }
    *job = (struct job){ database, *plan, eventfd(0, EFD_CLOEXEC) };
    sem_init(&job->has_run, false, 0);
    if (job->stop_fd >= 0)
        errno = pthread_create(&job->thread, NULL, repeat, job);
    if (job->stop_fd >= 0 && !errno)
        return job;
    error_errno(err, "cannot start a thread; check `ulimit -u -n`");
    close_fd(&job->stop_fd);
    free(job);
    return NULL;
}

void job_await(struct job *job, int seconds)
{
    struct timespec deadline = { .tv_sec = time(NULL) + seconds };
    sem_timedwait(&job->has_run, &deadline);
}

void job_stop(struct job *job)
{
    if (!job)
        return;
    eventfd_write(job->stop_fd, 1);
    pthread_join(job->thread, NULL);
    close(job->stop_fd);
    free(job);
}
