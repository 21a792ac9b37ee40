/* Merges are profiles that the list leaves out, and that last only while they are of use. */
#include "server/store/internal.h"
#include "server/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

/* The newest always stays, since its client has yet to open it. */
static bool find_expired(struct store *store, const struct merge_limits *limits, short_id_list *ids,
                         struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session,
        "SELECT id, bytes, CASE WHEN renewed > added THEN renewed ELSE added END FROM profiles "
        "WHERE merged = 1 AND " IS_UNSHARED " ORDER BY 3 DESC, number DESC",
        VALUES(sql_int(time(NULL)), sql_int(time(NULL))));
    for (int64_t count = 1, bytes = 0; statement_next(&rows); count++) {
        struct short_id id;
        snprintf(id.text, sizeof id.text, "%s", statement_text(&rows, 0));
        bytes += statement_int(&rows, 1);
        bool is_expired = statement_int(&rows, 2) < limits->made_before || count > limits->count ||
                          (count > 1 && bytes > limits->bytes);
        if (is_expired && !vec_push(ids, id))
            return error_no_memory(err);
    }
    return session_check(&session, err);
}

bool store_expire_merges(struct store *store, const struct merge_limits *limits, struct error *err)
{
    SCOPED(vec_release) short_id_list ids = { 0 };
    /* A link may be made in the meantime. */
    const struct list_query still_unused = { .unshared_merges = true };
    if (!find_expired(store, limits, &ids, err))
        return false;
    vec_each(id, &ids)
        if (!store_remove_if(store, id->text, &still_unused, err) && err->code != ENOENT)
            return false;
    return true;
}
