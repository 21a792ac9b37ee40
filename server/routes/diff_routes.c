/* The routes that compare two profiles. */
#include "server/routes/handlers.h"

#include "core/query/views/diff/flame.h"
#include "core/query/views/diff/source.h"
#include "core/query/views/diff/table.h"

#include <errno.h>

/* Opening a handle waits for a growing file's writer, which waits for that file's other handles.
 * Opening the two in the order of their IDs avoids a deadlock. */
static bool reply_for_pair(struct exchange *exchange, comparison_view_fn *answer, struct error *err)
{
    struct catalogue *catalogue = &exchange->site->catalogue;
    const char *ids[SIDES] = { params_text(&exchange->params, "base", NULL),
                               params_text(&exchange->params, "new", NULL) };
    if (!ids[BASE] || !ids[NEW])
        return error_set(err, EINVAL, "name the two profiles, as in ?base=ID&new=ID");
    int order = strcmp(ids[BASE], ids[NEW]), first = order <= 0 ? BASE : NEW;
    SCOPED(profile_handle_close) struct profile_handle earlier = { 0 };
    SCOPED(profile_handle_close) struct profile_handle later = { 0 };
    if (!catalogue_read(catalogue, ids[first], &earlier, err) ||
        (order && !catalogue_read(catalogue, ids[!first], &later, err)))
        return false;
    const struct profile *profiles[SIDES];
    profiles[first] = earlier.profile;
    profiles[!first] = order ? later.profile : earlier.profile;
    struct sink *out = reply_begin(exchange, MEDIA_JSON);
    return answer(profiles[BASE], profiles[NEW], &exchange->params, out, err) &&
           reply_finish(exchange, err);
}

bool get_diff(struct exchange *exchange, struct error *err)
{
    return reply_for_pair(exchange, diff_reply, err);
}

bool get_diff_flame(struct exchange *exchange, struct error *err)
{
    return reply_for_pair(exchange, diff_flame_reply, err);
}

bool get_diff_source(struct exchange *exchange, struct error *err)
{
    return reply_for_pair(exchange, diff_source_reply, err);
}
