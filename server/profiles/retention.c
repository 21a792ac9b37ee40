#include "server/profiles/retention.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>

enum { MAX_PAUSE_SECONDS = 60, BATCH = 100 };

struct retention {
    struct catalogue *catalogue;
    int64_t kept_seconds;
    int stop_fd;
    pthread_t thread;
};

int64_t retention_deadline(const struct entry *entry, int64_t kept_seconds)
{
    if (!kept_seconds || entry_has_label(entry, KEEP_LABEL))
        return 0;
    return MAX(entry->added, entry->renewed) + kept_seconds;
}

/* Sets *is_done unless more may be due. */
static bool remove_batch(struct retention *retention, bool *is_done, struct error *err)
{
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    struct list_query due = { .added_before = MAX(time(NULL) - retention->kept_seconds, 1),
                              .without_label = KEEP_LABEL,
                              .limit = BATCH };
    if (!store_list(retention->catalogue->store, &due, &page, err))
        return false;
    vec_each(entry, &page.entries)
        if (!catalogue_remove(retention->catalogue, entry->id.text, err) && err->code != ENOENT)
            return false;
    *is_done = page.entries.count < BATCH;
    return true;
}

static void *remove_old_profiles(void *context)
{
    struct retention *retention = context;
    int pause_ms = (int)MIN(retention->kept_seconds, MAX_PAUSE_SECONDS) * 1000;
    bool is_done;
    do {
        struct error err;
        is_done = true;
        if (!remove_batch(retention, &is_done, &err))
            fprintf(stderr, "hearth: cannot delete old profiles: %s\n", err.text);
    } while (poll(&(struct pollfd){ retention->stop_fd, POLLIN }, 1, is_done ? pause_ms : 0) <= 0);
    return NULL;
}

struct retention *retention_start(struct catalogue *catalogue, int64_t kept_seconds,
                                  struct error *err)
{
    struct retention *retention = malloc(sizeof *retention);
    if (!retention) {
        error_no_memory(err);
        return NULL;
    }
    *retention = (struct retention){ catalogue, kept_seconds, eventfd(0, EFD_CLOEXEC) };
    if (retention->stop_fd >= 0 &&
        (errno = pthread_create(&retention->thread, NULL, remove_old_profiles, retention)) == 0)
        return retention;
    error_errno(err, "cannot start a thread; check `ulimit -u -n`");
    close_fd(&retention->stop_fd);
    free(retention);
    return NULL;
}

void retention_stop(struct retention *retention)
{
    if (!retention)
        return;
    eventfd_write(retention->stop_fd, 1);
    pthread_join(retention->thread, NULL);
    close(retention->stop_fd);
    free(retention);
}
