/* The routes that compare two profiles. */
#include "server/routes/handlers.h"

#include "core/query/diff/flame.h"
#include "core/query/diff/table.h"

#include <errno.h>

/* A loan waits for a growing file's writer, which waits for that file's other loans. Taking two in
 * the order of their IDs leaves no circle of waits. */
static bool answer_for_pair(struct exchange *exchange, comparison_answer *answer, struct error *err)
{
    struct catalogue *catalogue = &exchange->site->catalogue;
    const char *ids[SIDES] = { params_text(&exchange->params, "base", NULL),
                               params_text(&exchange->params, "new", NULL) };
    if (!ids[BASE] || !ids[NEW])
        return error_set(err, EINVAL, "name the two profiles, as in ?base=ID&new=ID");
    int order = strcmp(ids[BASE], ids[NEW]), first = order <= 0 ? BASE : NEW;
    SCOPED(loan_end) struct loan earlier = { 0 };
    SCOPED(loan_end) struct loan later = { 0 };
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
    return answer_for_pair(exchange, diff_answer, err);
}

bool get_diff_flame(struct exchange *exchange, struct error *err)
{
    return answer_for_pair(exchange, diff_flame_answer, err);
}
