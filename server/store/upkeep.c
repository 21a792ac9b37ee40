#include "server/store/upkeep.h"

#include "server/store/job.h"
#include "server/store/loose_objects.h"

#include <time.h>

enum { PAUSE_MS = 30000, LEASE_SECONDS = 300 };

struct upkeep {
    struct store *store;
    const char *owner_token;
    struct job *sweeping, *renewing;
};

static bool sweep(void *store, bool *is_done, struct error *err)
{
    return store_sweep(store, time(NULL), is_done, err);
}

static bool renew(void *context, bool *is_done, struct error *err)
{
    struct upkeep *upkeep = context;
    *is_done = true;
    return store_lease_owner_token(upkeep->store, upkeep->owner_token, LEASE_SECONDS, err);
}

static bool start_jobs(struct upkeep *upkeep, struct error *err)
{
    struct database *database = store_database(upkeep->store);
    const struct job_plan sweeping = { .name = "delete unused objects",
                                       .step = sweep,
                                       .context = upkeep->store,
                                       .pause_ms = PAUSE_MS };
    const struct job_plan renewing = {
        .name = "renew the owner's token", .step = renew, .context = upkeep, .pause_ms = PAUSE_MS
    };
    if (!store_is_persistent(upkeep->store))
        return true;
    if (upkeep->owner_token && database_is_shared(database)) {
        /* The token must work by the time that it is printed. */
        bool is_done;
        if (renew(upkeep, &is_done, err))
            upkeep->renewing = job_start(NULL, &renewing, err);
        if (!upkeep->renewing)
            return false;
    }
    upkeep->sweeping = job_start(database, &sweeping, err);
    return upkeep->sweeping != NULL;
}

struct upkeep *upkeep_start(struct store *store, const char *owner_token, struct error *err)
{
    struct upkeep *upkeep = malloc(sizeof *upkeep);
    if (!upkeep) {
        error_no_memory(err);
        return NULL;
    }
    *upkeep = (struct upkeep){ store, owner_token };
    if (start_jobs(upkeep, err))
        return upkeep;
    upkeep_stop(upkeep);
    return NULL;
}

void upkeep_stop(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    job_stop(upkeep->sweeping);
    job_stop(upkeep->renewing);
    /* If this fails, the lease runs out. */
    if (upkeep->renewing)
        (void)!store_lease_owner_token(upkeep->store, upkeep->owner_token, 0, &(struct error){ 0 });
    free(upkeep);
}
