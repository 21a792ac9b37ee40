/* Work that a server does in the background, on a thread of its own, and under a named lock so that
 * only one replica does it at a time. A failure is printed, and the job is tried again later. */
#pragma once

#include "server/store/database.h"

struct job_plan {
    const char *name; /* of its lock; it also follows "cannot" in a message */
    /* Does a short part of the work. It sets *is_done to false to be called again at once. */
    bool (*step)(void *context, bool *is_done, struct error *err);
    void *context;
    int pause_ms;   /* between runs; the first starts at once */
    bool runs_once; /* the thread ends after the first run that this replica completes */
};

struct job;

/* Without a database, it takes no lock. Start it after blocking signals. Returns NULL on failure.
 */
struct job *job_start(struct database *database, const struct job_plan *plan, struct error *err);
/* Waits up to that long for the first run to end, or to find that another replica has the job. */
void job_await(struct job *job, int seconds);
void job_stop(struct job *job); /* waits for the current step; accepts NULL */
