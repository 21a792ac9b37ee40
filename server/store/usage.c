/* How much the store holds, and its quota. */
#include "core/base/text.h"
#include "server/store/internal.h"
#include "server/store/store.h"

#include <errno.h>
#include <time.h>

/* Any reader can make merges, so those without a link have a limit of their own instead. */
static int64_t bytes_in_use(struct session *session)
{
    return session_number(
        session,
        "SELECT (SELECT coalesce(sum(bytes), 0) FROM profiles WHERE merged = 0 OR NOT (" IS_UNSHARED
        ")) + "
        "(SELECT coalesce(sum(value), 0) FROM history_state WHERE name = 'bytes') + "
        "(SELECT coalesce(sum(bytes), 0) FROM history_segments "
        "WHERE rolled_ns < to_ns) + "
        "(SELECT coalesce(sum(bytes), 0) FROM loose_objects)",
        VALUES(sql_int(time(NULL)), sql_int(time(NULL))));
}

bool check_quota(const struct store *store, struct session *session, uint64_t bytes,
                 struct error *err)
{
    uint64_t used = store->quota_bytes ? (uint64_t)bytes_in_use(session) : 0;
    if (!store->quota_bytes || used + bytes <= store->quota_bytes)
        return session_check(session, err);
    return error_set(err, EDQUOT,
                     "the store holds %s of its quota of %s bytes, and this profile has %s; delete "
                     "some profiles, or raise --quota",
                     count_text((int64_t)used).text, count_text((int64_t)store->quota_bytes).text,
                     count_text((int64_t)bytes).text);
}

bool store_check_quota(struct store *store, uint64_t upload_bytes, struct error *err)
{
    if (!store->quota_bytes)
        return true;
    SCOPED(session_end) struct session session = session_to_read(store->database);
    bool may_be_duplicate =
        store->is_persistent &&
        session_number(&session, "SELECT 1 FROM profiles WHERE ? IN (upload_bytes, bytes)",
                       VALUES(sql_int((int64_t)upload_bytes)));
    return may_be_duplicate || check_quota(store, &session, upload_bytes, err);
}

bool store_usage(struct store *store, struct store_usage *usage, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    usage->profiles = count_listed(&session);
    usage->bytes = bytes_in_use(&session);
    usage->quota_bytes = (int64_t)store->quota_bytes;
    return session_check(&session, err);
}
