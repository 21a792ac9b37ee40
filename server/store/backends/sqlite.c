/* The database of a folder store, and in memory that of a server without a store. */
#include "core/base/buffer.h"
#include "core/commands/credentials.h"
#include "server/store/database_driver.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>

enum { MAX_CONNECTIONS = 8, BUSY_MS = 10000, JOURNAL_RESERVE = 4 << 20 };
enum { APPLICATION_ID = 0x48525448 }; /* "HRTH" */

static bool explain(struct error *err, sqlite3 *connection)
{
    int cause = errno; /* sqlite3_system_errno misses the failures of a commit */
    int code = sqlite3_errcode(connection);
    if (code == SQLITE_NOMEM)
        return error_no_memory(err);
    if (code == SQLITE_FULL || (code == SQLITE_IOERR && (cause == ENOSPC || cause == EDQUOT)))
        return error_set(err, ENOSPC, "the store's disk is full; free some space on it");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return error_set(err, EIO,
                         "the store's catalogue is damaged (%s); restore it from a backup",
                         sqlite3_errmsg(connection));
    return error_set(err, code == SQLITE_BUSY ? EBUSY : EIO, "the store's catalogue: %s",
                     sqlite3_errmsg(connection));
}

static void note(struct session *session, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        explain(&session->failure, session->connection);
}

static void *connect_to(struct database *database, struct error *err)
{
    sqlite3 *connection = NULL;
    const char *path = database->address ? database->address : ":memory:";
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    errno = 0;
    if (sqlite3_open_v2(path, &connection, flags, NULL) == SQLITE_OK &&
        sqlite3_busy_timeout(connection, BUSY_MS) == SQLITE_OK &&
        sqlite3_exec(
            connection,
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
            "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 250",
            NULL, NULL, NULL) == SQLITE_OK)
        return connection;
    explain(err, connection);
    sqlite3_close(connection);
    return NULL;
}

static void disconnect(void *connection)
{
    sqlite3_close_v2(connection);
}

static void run_script(struct session *session, const char *sql)
{
    note(session, sqlite3_exec(session->connection, sql, NULL, NULL, NULL));
}

static void begin(struct session *session)
{
    errno = 0;
    /* The previous session may have run out of memory before it could. */
    if (!sqlite3_get_autocommit(session->connection))
        session_script(session, "ROLLBACK");
    session_script(session, session->kind == SESSION_READ ? "BEGIN" : "BEGIN IMMEDIATE");
}

/* A connection that cannot roll back would keep its locks. An in-memory connection is the database
 * itself, and must stay open. */
static bool reset(struct database *database, void *connection)
{
    if (!sqlite3_get_autocommit(connection))
        sqlite3_exec(connection, "ROLLBACK", NULL, NULL, NULL);
    return !database->address || sqlite3_get_autocommit(connection);
}

static int bind_value(sqlite3_stmt *prepared, int number, const struct sql_value *value)
{
    switch (value->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(prepared, number, value->number);
    case SQL_TEXT:
        return sqlite3_bind_text(prepared, number, value->bytes, -1, SQLITE_STATIC);
    case SQL_BLOB:
        return sqlite3_bind_blob64(prepared, number, value->bytes, (uint64_t)value->number,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(prepared, number);
    }
}

static void start(struct statement *statement, const char *sql, const struct sql_value *values,
                  bool scans)
{
    (void)scans; /* every statement does */
    struct session *session = statement->session;
    sqlite3_stmt *prepared = NULL;
    note(session, sqlite3_prepare_v2(session->connection, sql, -1, &prepared, NULL));
    statement->rows = prepared;
    int count = values ? sqlite3_bind_parameter_count(prepared) : 0;
    for (int i = 0; i < count && !session->failure.code; i++)
        note(session, bind_value(prepared, i + 1, &values[i]));
}

static bool next(struct statement *statement)
{
    int status = sqlite3_step(statement->rows);
    note(statement->session, status);
    return status == SQLITE_ROW;
}

static const void *or_empty(const struct statement *statement, const void *bytes)
{
    if (!bytes && sqlite3_errcode(statement->session->connection) == SQLITE_NOMEM)
        error_no_memory(&statement->session->failure);
    return bytes ? bytes : "";
}

static const char *read_text(const struct statement *statement, int column)
{
    return or_empty(statement, sqlite3_column_text(statement->rows, column));
}

static int64_t read_number(const struct statement *statement, int column)
{
    return sqlite3_column_int64(statement->rows, column);
}

static const void *read_blob(const struct statement *statement, int column, size_t *size)
{
    const void *bytes = sqlite3_column_blob(statement->rows, column);
    *size = bytes ? (size_t)sqlite3_column_bytes(statement->rows, column) : 0;
    return or_empty(statement, bytes);
}

static int count_changes(const struct statement *statement)
{
    return sqlite3_changes(statement->session->connection);
}

static void finish(struct statement *statement)
{
    sqlite3_finalize(statement->rows);
}

static int64_t read_version(struct session *session)
{
    int64_t version = session_number(session, "PRAGMA user_version", NULL);
    bool is_ours = version > 0
                       ? session_number(session, "PRAGMA application_id", NULL) == APPLICATION_ID
                       : session_number(session, "SELECT count(*) FROM sqlite_master", NULL) == 0;
    if (session->failure.code)
        return 0;
    int has_moved = 0;
    sqlite3_file_control(session->connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved)
        error_set(&session->failure, EIO,
                  "the store's catalogue was moved or deleted; put it back and restart");
    else if (!is_ours || version < 0)
        error_set(&session->failure, EINVAL,
                  "its catalogue is another program's; choose another folder");
    return version;
}

static void call_mask_credentials(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    char *masked = text ? mask_credentials(text) : NULL;
    if (masked)
        sqlite3_result_text(call, masked, -1, free);
    else
        sqlite3_result_error_nomem(call);
}

static void migrate(struct session *session, const struct migration *step, int64_t new_version)
{
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA user_version = %lld; PRAGMA application_id = %d",
             (long long)new_version, APPLICATION_ID);
    session_script(session, step->sql);
    if (step->then_in_sqlite && !session->failure.code) {
        note(session,
             sqlite3_create_function(session->connection, "mask_credentials", 1, SQLITE_UTF8, NULL,
                                     call_mask_credentials, NULL, NULL));
        session_script(session, step->then_in_sqlite);
    }
    session_script(session, stamp);
}

/* Preallocates disk space where possible, so that deleting and revoking still work on a full disk.
 * A commit writes only to the journal, which starts over once it has 250 pages. */
static void reserve_space(struct database *database)
{
    SCOPED(buffer_free) struct buffer path = { 0 };
    /* The first read creates the journal. */
    sqlite3_exec(database->idle[0], "PRAGMA user_version", NULL, NULL, NULL);
    buffer_printf(&path, "%s-wal", database->address);
    SCOPED(close_fd) int journal = open(buffer_text(&path), O_WRONLY | O_CLOEXEC);
    if (journal >= 0)
        fallocate(journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_RESERVE);
}

struct database *database_open_sqlite(const char *path, struct error *err)
{
    static const struct database_driver driver = {
        .connect = connect_to,
        .disconnect = disconnect,
        .begin = begin,
        .reset = reset,
        .script = run_script,
        .start = start,
        .next = next,
        .text = read_text,
        .number = read_number,
        .blob = read_blob,
        .changes = count_changes,
        .finish = finish,
        .read_version = read_version,
        .migrate = migrate,
    };
    const struct database settings = { &driver, (char *)path, path ? MAX_CONNECTIONS : 1 };
    struct database *database = database_open(&settings, err);
    if (database && path)
        reserve_space(database);
    return database;
}
