/* The routes that compare two profiles. */
#include "server/routes/handlers.h"

#include "core/query/views/diff/flame.h"
#include "core/query/views/diff/source.h"
#include "core/query/views/diff/table.h"
#include "server/routes/links.h"

#include <errno.h>

/* A share link decides both sides, so `base` and `new` are unknown parameters there. */
static bool choose_pair(struct exchange *exchange, const char *ids[SIDES], struct error *err)
{
    if (is_shared(exchange)) {
        ids[BASE] = exchange->share.base.text;
        ids[NEW] = exchange->share.profile.text;
        return ids[BASE][0] ||
               error_set(err, ENOENT, "this link holds one profile, and not a comparison");
    }
    ids[BASE] = params_text(&exchange->params, "base", NULL);
    ids[NEW] = params_text(&exchange->params, "new", NULL);
    return (ids[BASE] && ids[NEW]) ||
           error_set(err, EINVAL, "name the two profiles, as in ?base=ID&new=ID");
}

static bool read_side(struct exchange *exchange, const char *id, struct profile_handle *handle,
                      struct error *err)
{
    if (is_shared(exchange))
        return link_read(exchange, id, handle, err);
    return catalogue_read(&exchange->site->catalogue, id, handle, err);
}

/* Opening a handle waits for a growing file's writer, which waits for that file's other handles.
 * Opening the two in the order of their IDs avoids a deadlock. */
static bool reply_for_pair(struct exchange *exchange, comparison_view_fn *answer, struct error *err)
{
    const char *ids[SIDES];
    if (!choose_pair(exchange, ids, err))
        return false;
    int order = strcmp(ids[BASE], ids[NEW]), first = order <= 0 ? BASE : NEW;
    SCOPED(profile_handle_close) struct profile_handle earlier = { 0 };
    SCOPED(profile_handle_close) struct profile_handle later = { 0 };
    if (!read_side(exchange, ids[first], &earlier, err) ||
        (order && !read_side(exchange, ids[!first], &later, err)))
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
