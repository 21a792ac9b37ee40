/* Opens a store that replicas share, and checks its health. The object stores/ID marks the bucket
 * and prefix as this database's, so that a replica with the wrong ones cannot start. */
#include "core/base/io.h"
#include "server/store/internal.h"
#include "server/store/store.h"

#include <errno.h>
#include <stdio.h>

static bool read_identity(struct store *store, bool *is_marked, struct error *err)
{
    struct short_id id;
    if (!short_id_make(&id, err))
        return false;
    SCOPED(session_end) struct session session = session_to_append(store->database);
    session_run(&session, "INSERT INTO settings VALUES ('id', ?) ON CONFLICT DO NOTHING",
                VALUES(sql_text(id.text)));
    *is_marked = session_number(&session, "SELECT 1 FROM settings WHERE name = 'marked'", NULL);
    SCOPED(statement_end)
    struct statement row =
        statement_begin(&session, "SELECT value FROM settings WHERE name = 'id'", NULL);
    if (statement_next(&row))
        snprintf(store->marker.text, sizeof store->marker.text, "stores/%s",
                 statement_text(&row, 0));
    return session_commit(&session, err);
}

static bool write_marker(struct store *store, struct error *err)
{
    static const char text[] = "A hearth store keeps its objects under this prefix.\n";
    SCOPED(close_fd) int fd = store_temp_file(store, err);
    if (fd < 0)
        return false;
    if (!write_all(fd, text, sizeof text - 1))
        return error_errno(err, "cannot write a temporary file");
    return objects_put(store->objects, store->marker.text, fd, sizeof text - 1, err);
}

static bool find_marker(struct store *store, struct error *err)
{
    SCOPED(close_fd) int fd = objects_open(store->objects, store->marker.text, err);
    if (fd < 0 && err->code == ENOENT)
        error_set(err, EIO,
                  "--objects does not hold this database's objects, since %s is missing there; "
                  "give the same bucket and prefix as the other replicas",
                  store->marker.text);
    return fd >= 0;
}

static bool claim_objects(struct store *store, struct error *err)
{
    bool is_marked;
    if (!read_identity(store, &is_marked, err))
        return false;
    if (is_marked)
        return find_marker(store, err);
    if (!write_marker(store, err))
        return false;
    SCOPED(session_end) struct session session = session_to_append(store->database);
    session_run(&session, "INSERT INTO settings VALUES ('marked', '') ON CONFLICT DO NOTHING",
                NULL);
    return session_commit(&session, err);
}

bool open_shared(struct store *store, const struct store_options *options, struct error *err)
{
    int64_t timeout_ns = options->timeout_ns ? options->timeout_ns : DEFAULT_STORE_TIMEOUT_NS;
    if (!options->only_tokens) {
        store->objects = objects_in_s3(options->objects, timeout_ns, err);
        if (!store->objects)
            return false;
    }
    store->database = database_open_postgres(options->location, timeout_ns, err);
    if (!store->database && err->code == EBUSY)
        return error_append(err, "; check --store, the password, and that PostgreSQL runs");
    return store->database &&
           database_migrate(store->database, migrations, migration_count, options->creates, err) &&
           (options->only_tokens || claim_objects(store, err));
}

/* Writing each time would fill a bucket that keeps old versions. */
bool check_shared_objects(struct store *store, struct error *err)
{
    if (!find_marker(store, err) || (store->cannot_put && !write_marker(store, err)))
        return false;
    store->cannot_put = false;
    return true;
}
