/* An object is marked as abandoned before it is deleted, and an abandoned one cannot be kept. So
 * neither a slow writer nor a wrong clock can make the database name a deleted object. */
#include "server/store/loose_objects.h"

#include "server/store/internal.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

enum { WRITING_SECONDS = 3600, BATCH = 100 };

static bool reserve(struct store *store, const char *key, int64_t size, bool has_quota,
                    struct error *err)
{
    SCOPED(session_end)
    struct session session =
        has_quota ? session_to_write(store->database) : session_to_append(store->database);
    if (has_quota && !check_quota(store, &session, (uint64_t)size, err))
        return false;
    session_run(&session, "INSERT INTO loose_objects VALUES (?, ?, ?, 0)",
                VALUES(sql_text(key), sql_int(size), sql_int(time(NULL) + WRITING_SECONDS)));
    return session_commit(&session, err);
}

/* Returns the number of rows that were changed and committed. */
static int change(struct store *store, const char *sql, const char *key)
{
    SCOPED(session_end) struct session session = session_to_append(store->database);
    int changed = session_run(&session, sql, VALUES(sql_text(key)));
    return session_commit(&session, &(struct error){ 0 }) ? changed : 0;
}

static bool put(struct store *store, const char *key, int fd, int64_t size, struct error *err)
{
    bool is_put = objects_put(store->objects, key, fd, size, err);
    store->cannot_put = !is_put && err->code == EBUSY;
    if (is_put)
        return true;
    /* A request that timed out may still arrive, so its object is left to the sweep. */
    if (err->code == EBUSY)
        change(store, "UPDATE loose_objects SET bytes = 0 WHERE key = ?", key);
    else
        store_discard_object(store, key);
    return false;
}

bool store_put_object(struct store *store, const char *key, int fd, int64_t size, struct error *err)
{
    return reserve(store, key, size, store->quota_bytes, err) && put(store, key, fd, size, err);
}

bool store_put_derived_object(struct store *store, const char *key, int fd, int64_t size,
                              struct error *err)
{
    return reserve(store, key, size, false, err) && put(store, key, fd, size, err);
}

void session_keep_object(struct session *session, const char *key)
{
    if (!session_run(session, "DELETE FROM loose_objects WHERE key = ? AND abandoned = 0",
                     VALUES(sql_text(key))) &&
        !session->failure.code)
        error_set(&session->failure, EBUSY, "storing the file took too long; send it again");
}

void session_drop_object(struct session *session, const char *key, int64_t size,
                         int64_t delay_seconds)
{
    session_run(session, "INSERT INTO loose_objects VALUES (?, ?, ?, 1) ON CONFLICT DO NOTHING",
                VALUES(sql_text(key), sql_int(size), sql_int(time(NULL) + delay_seconds)));
}

void store_discard_object(struct store *store, const char *key)
{
    if (change(store, "UPDATE loose_objects SET abandoned = 1, due = 0 WHERE key = ?", key) &&
        objects_delete(store->objects, key, &(struct error){ 0 }))
        change(store, "DELETE FROM loose_objects WHERE key = ?", key);
}

static bool abandon_due(struct store *store, int64_t now, object_list *due, struct error *err)
{
    SCOPED(session_end) struct session session = session_to_append(store->database);
    session_run(&session, "UPDATE loose_objects SET abandoned = 1 WHERE due <= ? AND abandoned = 0",
                VALUES(sql_int(now)));
    SCOPED(statement_end)
    struct statement rows = statement_begin(
        &session,
        "SELECT key FROM loose_objects WHERE due <= ? AND abandoned = 1 ORDER BY due LIMIT ?",
        VALUES(sql_int(now), sql_int(BATCH)));
    while (statement_next(&rows)) {
        struct listed_object object = { 0 };
        snprintf(object.key.text, sizeof object.key.text, "%s", statement_text(&rows, 0));
        if (!vec_push(due, object))
            return error_no_memory(err);
    }
    return session_commit(&session, err);
}

bool store_sweep(struct store *store, int64_t now, bool *is_done, struct error *err)
{
    SCOPED(vec_release) object_list due = { 0 };
    if (!abandon_due(store, now, &due, err))
        return false;
    *is_done = due.count < BATCH;
    size_t deleted = 0;
    while (deleted < due.count && objects_delete(store->objects, due.items[deleted].key.text, err))
        deleted++;
    SCOPED(session_end) struct session session = session_to_append(store->database);
    for (size_t i = 0; i < deleted; i++)
        session_run(&session, "DELETE FROM loose_objects WHERE key = ?",
                    VALUES(sql_text(due.items[i].key.text)));
    /* An object that cannot be deleted goes last, so that it does not keep the others. */
    if (deleted < due.count)
        session_run(&session, "UPDATE loose_objects SET due = ? WHERE key = ?",
                    VALUES(sql_int(time(NULL)), sql_text(due.items[deleted].key.text)));
    return session_commit(&session, err) && deleted == due.count;
}
