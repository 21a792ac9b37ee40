#include "server/profiles/recount.h"

#include "server/store/job.h"

#include <errno.h>
#include <stdio.h>

enum { WAIT_SECONDS = 3, PAUSE_MS = 1000 };

struct recount {
    struct catalogue *catalogue;
    short_id_list ids;
    size_t next;
    struct job *job;
};

/* The list is read under the job's lock, since another replica may have shortened it. */
static bool recount_one(void *context, bool *is_done, struct error *err)
{
    struct recount *recount = context;
    if (!recount->next) {
        recount->ids.count = 0;
        if (!store_list_stale_counts(recount->catalogue->store, &recount->ids, err))
            return false;
    }
    *is_done = recount->next == recount->ids.count;
    if (*is_done)
        return true;
    const char *id = recount->ids.items[recount->next++].text;
    if (catalogue_recount(recount->catalogue, id, err) || err->code == ENOENT)
        return true;
    if (err->code == EBUSY) {
        recount->next = 0;
        return false;
    }
    fprintf(stderr, "hearth: cannot count the samples of profile %s: %s\n", id, err->text);
    return true;
}

static bool start_job(struct recount *recount, struct error *err)
{
    const struct job_plan plan = { .name = "count the samples of older profiles",
                                   .step = recount_one,
                                   .context = recount,
                                   .pause_ms = PAUSE_MS,
                                   .runs_once = true };
    recount->job = job_start(store_database(recount->catalogue->store), &plan, err);
    if (recount->job)
        job_await(recount->job, WAIT_SECONDS);
    return recount->job != NULL;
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
        (!recount->ids.count || start_job(recount, err)))
        return recount;
    recount_stop(recount);
    return NULL;
}

void recount_stop(struct recount *recount)
{
    if (!recount)
        return;
    job_stop(recount->job);
    vec_free(&recount->ids);
    free(recount);
}
