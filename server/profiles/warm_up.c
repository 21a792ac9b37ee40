#include "server/profiles/warm_up.h"

#include "core/query/tree/call_tree.h"
#include "core/query/views/summary/summary.h"

struct warm_up {
    struct catalogue *catalogue;
    struct short_id id;
    pthread_t thread;
};

/* A failure is left for the page's own request to report. */
static void *run_queries(void *context)
{
    struct warm_up *warm_up = context;
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    SCOPED(summary_free) struct summary summary = { 0 };
    SCOPED(call_tree_free) struct call_tree tree = { 0 };
    const struct selection everything = { 0 };
    struct error err;
    bool is_warm = catalogue_read(warm_up->catalogue, warm_up->id.text, &handle, &err) &&
                   summary_recall(&summary, handle.profile, &err) &&
                   call_tree_recall(&tree, handle.profile, &everything, CALLS_BY_FUNCTION, 0, &err);
    return is_warm ? warm_up : NULL;
}

struct warm_up *warm_up_start(struct catalogue *catalogue, struct short_id id)
{
    struct warm_up *warm_up = malloc(sizeof *warm_up);
    if (!warm_up)
        return NULL;
    *warm_up = (struct warm_up){ catalogue, id };
    if (pthread_create(&warm_up->thread, NULL, run_queries, warm_up) == 0)
        return warm_up;
    free(warm_up);
    return NULL;
}

void warm_up_finish(struct warm_up *warm_up)
{
    if (warm_up)
        pthread_join(warm_up->thread, NULL);
    free(warm_up);
}
