#include "server/profiles/recount.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { WAIT_SECONDS = 3 };

struct recount {
    struct catalogue *catalogue;
    short_id_list ids;
    atomic_bool is_stopping;
    bool has_thread;
    pthread_t thread;
};

static void *recount_all(void *context)
{
    struct recount *recount = context;
    vec_each(id, &recount->ids) {
        if (recount->is_stopping)
            break;
        struct error err;
        if (!catalogue_recount(recount->catalogue, id->text, &err) && err.code != ENOENT)
            fprintf(stderr, "hearth: cannot count the samples of profile %s: %s\n", id->text,
                    err.text);
    }
    return NULL;
}

static bool start_thread(struct recount *recount, struct error *err)
{
    errno = pthread_create(&recount->thread, NULL, recount_all, recount);
    if (errno)
        return error_errno(err, "cannot start a thread; check `ulimit -u -n`");
    struct timespec deadline = { .tv_sec = time(NULL) + WAIT_SECONDS };
    recount->has_thread = pthread_timedjoin_np(recount->thread, NULL, &deadline) != 0;
    return true;
}

struct recount *recount_start(struct catalogue *catalogue, struct error *err)
{
    struct recount *recount = calloc(1, sizeof *recount);
    if (!recount) {
        error_no_memory(err);
        return NULL;
    }
    recount->catalogue = catalogue;
    if (store_list_stale_counts(catalogue->store, &recount->ids, err) &&
        (!recount->ids.count || start_thread(recount, err)))
        return recount;
    recount_stop(recount);
    return NULL;
}

void recount_stop(struct recount *recount)
{
    if (!recount)
        return;
    recount->is_stopping = true;
    if (recount->has_thread)
        pthread_join(recount->thread, NULL);
    vec_free(&recount->ids);
    free(recount);
}
