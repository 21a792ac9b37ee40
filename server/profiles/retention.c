#include "server/profiles/retention.h"

#include "server/store/job.h"

#include <errno.h>
#include <time.h>

enum { MAX_PAUSE_SECONDS = 60, BATCH = 100 };

struct retention {
    struct catalogue *catalogue;
    int64_t kept_seconds;
    struct job *job;
};

int64_t retention_deadline(const struct entry *entry, int64_t kept_seconds)
{
    if (!kept_seconds || entry->is_merge || entry_has_label(entry, KEEP_LABEL))
        return 0;
    return MAX(entry->added, entry->renewed) + kept_seconds;
}

static bool remove_batch(void *context, bool *is_done, struct error *err)
{
    struct retention *retention = context;
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    struct list_query due = { .added_before = MAX(time(NULL) - retention->kept_seconds, 1),
                              .without_label = KEEP_LABEL,
                              .limit = BATCH };
    if (!store_list(retention->catalogue->store, &due, &page, err))
        return false;
    /* A profile may be renewed or labelled to be kept in the meantime. */
    vec_each(entry, &page.entries)
        if (!catalogue_remove(retention->catalogue, entry->id.text, &due, err) &&
            err->code != ENOENT)
            return false;
    *is_done = page.entries.count < BATCH;
    return true;
}

struct retention *retention_start(struct catalogue *catalogue, int64_t kept_seconds,
                                  struct error *err)
{
    struct retention *retention = malloc(sizeof *retention);
    if (!retention) {
        error_no_memory(err);
        return NULL;
    }
    *retention = (struct retention){ catalogue, kept_seconds };
    const struct job_plan plan = { .name = "delete old profiles",
                                   .step = remove_batch,
                                   .context = retention,
                                   .pause_ms = (int)MIN(kept_seconds, MAX_PAUSE_SECONDS) * 1000 };
    retention->job = job_start(store_database(catalogue->store), &plan, err);
    if (retention->job)
        return retention;
    free(retention);
    return NULL;
}

void retention_stop(struct retention *retention)
{
    if (!retention)
        return;
    job_stop(retention->job);
    free(retention);
}
