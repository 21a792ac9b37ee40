#include "server/store/internal.h"
#include "server/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

const char *const privilege_names[] = { "none", "read", "write", "admin", NULL };

static struct token token_read(const struct statement *row)
{
    uint64_t privilege = (uint64_t)statement_int(row, 1);
    struct token token = { .privilege = privilege <= PRIVILEGE_ADMIN ? privilege : PRIVILEGE_NONE,
                           .created = statement_int(row, 2) };
    snprintf(token.name, sizeof token.name, "%s", statement_text(row, 0));
    return token;
}

bool store_add_token(struct store *store, const struct token *token, const char *secret,
                     struct error *err)
{
    struct digest digest;
    if (!digest_of_text(&digest, secret, err))
        return false;
    SCOPED(session_end) struct session session = session_to_write(store->database);
    if (!session_run(&session, "INSERT INTO tokens VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                     VALUES(sql_text(token->name), sql_text(digest.text), sql_int(token->privilege),
                            sql_int(token->created))))
        return session_check(&session, err) &&
               error_set(err, EEXIST,
                         "there is a token named %s; revoke it, or choose another name",
                         token->name);
    return session_commit(&session, err);
}

bool store_find_token(struct store *store, const char *secret, struct token *token,
                      struct error *err)
{
    struct digest digest;
    if (!digest_of_text(&digest, secret, err))
        return false;
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end)
    struct statement row = statement_begin(
        &session,
        "SELECT name, privilege, created FROM tokens WHERE digest = ?1 UNION ALL "
        "SELECT '', ?2, 0 FROM owner_tokens WHERE digest = ?1 AND expires > ?3",
        VALUES(sql_text(digest.text), sql_int(PRIVILEGE_ADMIN), sql_int(time(NULL))));
    bool found = statement_next(&row);
    if (found)
        *token = token_read(&row);
    return session_check(&session, err) && (found || error_set(err, ENOENT, "no such token"));
}

bool store_lease_owner_token(struct store *store, const char *secret, int64_t seconds,
                             struct error *err)
{
    struct digest digest;
    if (!digest_of_text(&digest, secret, err))
        return false;
    int64_t now = time(NULL);
    SCOPED(session_end) struct session session = session_to_write(store->database);
    session_run(&session, "DELETE FROM owner_tokens WHERE digest = ? OR expires <= ?",
                VALUES(sql_text(digest.text), sql_int(now)));
    if (seconds)
        session_run(&session, "INSERT INTO owner_tokens VALUES (?, ?)",
                    VALUES(sql_text(digest.text), sql_int(now + seconds)));
    return session_commit(&session, err);
}

bool store_list_tokens(struct store *store, token_list *tokens, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(store->database);
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session, "SELECT name, privilege, created FROM tokens ORDER BY name", NULL);
    while (statement_next(&rows))
        if (!vec_push(tokens, token_read(&rows)))
            return error_no_memory(err);
    return session_check(&session, err);
}

bool store_revoke_token(struct store *store, struct revocation *revocation, struct error *err)
{
    const struct sql_value *values = VALUES(sql_text(revocation->name), sql_int(revocation->now));
    SCOPED(session_end) struct session session = session_to_write(store->database);
    revocation->had_token = session_run(&session, "DELETE FROM tokens WHERE name = ?", values);
    revocation->links = session_number(
        &session, "SELECT count(*) FROM shares WHERE created_by = ? AND " SHARE_IS_VALID, values);
    if (revocation->ends_links)
        session_run(&session, "DELETE FROM shares WHERE created_by = ?", values);
    if (!revocation->had_token && !(revocation->ends_links && revocation->links))
        return session_check(&session, err) &&
               error_set(err, ENOENT, "no token is named %s; `hearth token list` shows them",
                         revocation->name);
    return session_commit(&session, err);
}
