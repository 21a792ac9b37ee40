#include "server/store/internal.h"
#include "server/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define VALID_SHARES                                                                   \
    "SELECT id, profile, created_by, created, expires, omissions, coalesce(base, '') " \
    "FROM shares WHERE " SHARE_IS_VALID

static struct share share_read(const struct statement *row)
{
    struct share share = { .created = statement_int(row, 3),
                           .expires = statement_int(row, 4),
                           .omissions = (uint32_t)statement_int(row, 5) };
    snprintf(share.id.text, sizeof share.id.text, "%s", statement_text(row, 0));
    snprintf(share.profile.text, sizeof share.profile.text, "%s", statement_text(row, 1));
    snprintf(share.created_by, sizeof share.created_by, "%s", statement_text(row, 2));
    snprintf(share.base.text, sizeof share.base.text, "%s", statement_text(row, 6));
    return share;
}

static bool refuse_unknown_share(struct error *err)
{
    return error_set(
        err, ENOENT,
        "there is no such link: it may have expired or been revoked; ask for a new one");
}

/* A merge counts towards the quota from its first link on. */
static bool check_room_for_merges(const struct store *store, struct session *session,
                                  const struct share *share, struct error *err)
{
    int64_t bytes = session_number(session,
                                   "SELECT coalesce(sum(bytes), 0) FROM profiles WHERE id IN (?, "
                                   "?) AND merged = 1 AND " IS_UNSHARED,
                                   VALUES(sql_text(share->profile.text), sql_text(share->base.text),
                                          sql_int(share->created), sql_int(share->created)));
    return !bytes || check_quota(store, session, (uint64_t)bytes, err);
}

bool store_add_share(struct store *store, struct share *share, const char *secret,
                     struct error *err)
{
    struct digest digest;
    if (!digest_of_text(&digest, secret, err) || !short_id_make(&share->id, err))
        return false;
    SCOPED(session_end) struct session session = session_to_write(store->database);
    if (share->created_by[0] && !session_number(&session, "SELECT 1 FROM tokens WHERE name = ?",
                                                VALUES(sql_text(share->created_by))))
        return session_check(&session, err) &&
               error_set(err, EACCES, "the token has been revoked; ask for a new one");
    if (!check_room_for_merges(store, &session, share, err))
        return false;
    session_run(&session, "DELETE FROM shares WHERE expires BETWEEN 1 AND ?",
                VALUES(sql_int(share->created)));
    if (!session_run(
            &session,
            "INSERT INTO shares (id, digest, profile, created_by, created, expires, omissions, "
            "base, number) SELECT ?1, ?2, id, ?3, ?4, ?5, ?6, nullif(?8, ''), "
            "(SELECT coalesce(max(number), 0) + 1 FROM shares) FROM profiles "
            "WHERE id = ?7 AND (?8 = '' OR ?8 IN (SELECT id FROM profiles))",
            VALUES(sql_text(share->id.text), sql_text(digest.text), sql_text(share->created_by),
                   sql_int(share->created), sql_int(share->expires), sql_int(share->omissions),
                   sql_text(share->profile.text), sql_text(share->base.text))))
        return session_check(&session, err) && refuse_unknown_profile(err);
    return session_commit(&session, err);
}

bool store_find_share(struct store *store, const char *secret, int64_t now, struct share *share,
                      struct error *err)
{
    struct digest digest;
    if (!digest_of_text(&digest, secret, err))
        return false;
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end)
    struct statement row = statement_begin(&session, VALID_SHARES " AND digest = ?",
                                           VALUES(sql_int(now), sql_text(digest.text)));
    bool found = statement_next(&row);
    if (found)
        *share = share_read(&row);
    return session_check(&session, err) && (found || refuse_unknown_share(err));
}

bool store_list_shares(struct store *store, const struct share_query *query,
                       struct share_page *page, struct error *err)
{
    const struct {
        const char *sql, *value;
    } filters[] = { { " AND id = ?", query->id },
                    { " AND created_by = ?", query->created_by },
                    { " AND ? IN (profile, base)", query->profile } };
    struct sql_value values[1 + COUNT_OF(filters)] = { sql_int(query->now) };
    char filter[128] = "", count[256], select[512], *end = filter;
    for (size_t i = 0, used = 1; i < COUNT_OF(filters); i++) {
        if (!filters[i].value)
            continue;
        end = stpcpy(end, filters[i].sql);
        values[used++] = sql_text(filters[i].value);
    }
    snprintf(count, sizeof count, "SELECT count(*) FROM shares WHERE " SHARE_IS_VALID "%s", filter);
    snprintf(select, sizeof select, VALID_SHARES "%s ORDER BY number %s LIMIT %u OFFSET %u", filter,
             query->descending ? "DESC" : "ASC", query->limit, query->offset);

    SCOPED(session_end) struct session session = session_to_read(store->database);
    page->total = session_number(&session, count, values);
    SCOPED(statement_end) struct statement rows = statement_begin(&session, select, values);
    while (statement_next(&rows))
        if (!vec_push(&page->shares, share_read(&rows)))
            return error_no_memory(err);
    return session_check(&session, err);
}

void share_page_free(struct share_page *page)
{
    vec_free(&page->shares);
}

bool store_revoke_share(struct store *store, const char *id, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_write(store->database);
    if (!session_run(&session, "DELETE FROM shares WHERE id = ?", VALUES(sql_text(id))))
        return session_check(&session, err) && refuse_unknown_share(err);
    return session_commit(&session, err);
}
