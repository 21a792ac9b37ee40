#include "server/store/database.h"

#include "core/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>

enum { MAX_CONNECTIONS = 8, BUSY_MS = 10000, JOURNAL_RESERVE = 4 << 20 };

struct database {
    char *path;
    /* SQLite makes a second writer poll, which is slower than waiting on a mutex. */
    pthread_mutex_t writing;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t returned;
    sqlite3 *idle[MAX_CONNECTIONS];
    size_t idle_count, open_count;
};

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
    return error_set(err, EIO, "the store's catalogue: %s", sqlite3_errmsg(connection));
}

static sqlite3 *connect_to(const char *path, struct error *err)
{
    sqlite3 *connection = NULL;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path ? path : ":memory:", &connection, flags, NULL) == SQLITE_OK &&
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

struct database *database_open(const char *path, struct error *err)
{
    struct database *database = malloc(sizeof *database);
    if (database)
        *database = (struct database){ .path = path ? strdup(path) : NULL,
                                       .writing = PTHREAD_MUTEX_INITIALIZER,
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .returned = PTHREAD_COND_INITIALIZER };
    if (!database || (path && !database->path)) {
        error_no_memory(err);
    } else if ((database->idle[0] = connect_to(path, err))) {
        database->idle_count = database->open_count = 1;
        return database;
    }
    database_close(database);
    return NULL;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    while (database->idle_count)
        sqlite3_close(database->idle[--database->idle_count]);
    free(database->path);
    free(database);
}

/* A commit writes only to the journal, which starts over once it has 250 pages. */
void database_reserve_space(struct database *database)
{
    SCOPED(buffer_free) struct buffer path = { 0 };
    if (!database->path)
        return;
    buffer_printf(&path, "%s-wal", database->path);
    SCOPED(close_fd) int journal = open(buffer_text(&path), O_WRONLY | O_CLOEXEC);
    if (journal >= 0)
        fallocate(journal, FALLOC_FL_KEEP_SIZE, 0, JOURNAL_RESERVE);
}

static sqlite3 *take_connection(struct database *database, struct error *err)
{
    size_t max = database->path ? MAX_CONNECTIONS : 1;
    pthread_mutex_lock(&database->lock);
    while (!database->idle_count && database->open_count == max)
        pthread_cond_wait(&database->returned, &database->lock);
    sqlite3 *connection = NULL;
    if (database->idle_count)
        connection = database->idle[--database->idle_count];
    else if ((connection = connect_to(database->path, err)))
        database->open_count++;
    pthread_mutex_unlock(&database->lock);
    return connection;
}

/* A connection that cannot roll back would keep its locks, so it is closed. An in-memory connection
 * is the database itself, and must stay open. */
static void return_connection(struct database *database, sqlite3 *connection)
{
    if (!sqlite3_get_autocommit(connection))
        sqlite3_exec(connection, "ROLLBACK", NULL, NULL, NULL);
    bool is_stuck = database->path && !sqlite3_get_autocommit(connection);
    if (is_stuck)
        sqlite3_close_v2(connection);
    pthread_mutex_lock(&database->lock);
    if (is_stuck)
        database->open_count--;
    else
        database->idle[database->idle_count++] = connection;
    pthread_cond_signal(&database->returned);
    pthread_mutex_unlock(&database->lock);
}

static struct session session_begin(struct database *database, bool writes)
{
    struct session session = { database, .writes = writes };
    if (writes)
        pthread_mutex_lock(&database->writing);
    errno = 0;
    session.connection = take_connection(database, &session.failure);
    if (session.connection && !sqlite3_get_autocommit(session.connection))
        session_script(&session,
                       "ROLLBACK"); /* the previous session ran out of memory before it could */
    session_script(&session, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    return session;
}

struct session session_to_read(struct database *database)
{
    return session_begin(database, false);
}

struct session session_to_write(struct database *database)
{
    return session_begin(database, true);
}

void session_end(struct session *session)
{
    struct database *database = session->database;
    if (session->connection)
        return_connection(database, session->connection);
    if (session->writes)
        pthread_mutex_unlock(&database->writing);
}

bool session_check(const struct session *session, struct error *err)
{
    if (session->failure.code)
        *err = session->failure;
    return !session->failure.code;
}

bool session_commit(struct session *session, struct error *err)
{
    session_script(session, "COMMIT");
    return session_check(session, err);
}

static void note(struct session *session, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        explain(&session->failure, session->connection);
}

void session_script(struct session *session, const char *sql)
{
    if (!session->failure.code)
        note(session, sqlite3_exec(session->connection, sql, NULL, NULL, NULL));
}

struct statement statement_begin(struct session *session, const char *sql,
                                 const struct sql_value *values)
{
    struct statement statement = { session };
    if (!session->failure.code)
        note(session, sqlite3_prepare_v2(session->connection, sql, -1, &statement.prepared, NULL));
    int count = values ? sqlite3_bind_parameter_count(statement.prepared) : 0;
    for (int i = 0; i < count && !session->failure.code; i++)
        note(session,
             values[i].text
                 ? sqlite3_bind_text(statement.prepared, i + 1, values[i].text, -1, SQLITE_STATIC)
                 : sqlite3_bind_int64(statement.prepared, i + 1, values[i].number));
    return statement;
}

void statement_end(struct statement *statement)
{
    sqlite3_finalize(statement->prepared);
}

bool statement_next(struct statement *statement)
{
    if (statement->session->failure.code)
        return false;
    int status = sqlite3_step(statement->prepared);
    note(statement->session, status);
    return status == SQLITE_ROW;
}

const char *statement_text(const struct statement *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement->prepared, column);
    if (!text && sqlite3_errcode(statement->session->connection) == SQLITE_NOMEM)
        error_no_memory(&statement->session->failure);
    return text ? text : "";
}

int64_t statement_int(const struct statement *statement, int column)
{
    return sqlite3_column_int64(statement->prepared, column);
}

int session_run(struct session *session, const char *sql, const struct sql_value *values)
{
    SCOPED(statement_end) struct statement statement = statement_begin(session, sql, values);
    while (statement_next(&statement))
        continue;
    return session->failure.code ? 0 : sqlite3_changes(session->connection);
}

int64_t session_number(struct session *session, const char *sql, const struct sql_value *values)
{
    SCOPED(statement_end) struct statement statement = statement_begin(session, sql, values);
    return statement_next(&statement) ? statement_int(&statement, 0) : 0;
}
