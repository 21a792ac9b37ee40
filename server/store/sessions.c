/* What is the same for every database: the pool of connections, sessions, migrations and locks. */
#include "core/base/io.h"
#include "server/store/database_driver.h"

#include <errno.h>
#include <string.h>

struct database *database_open(const struct database *settings, struct error *err)
{
    struct database *database = malloc(sizeof *database);
    if (!database) {
        error_no_memory(err);
        return NULL;
    }
    *database = *settings;
    database->address = settings->address ? strdup(settings->address) : NULL;
    if (settings->address && !database->address) {
        error_no_memory(err);
    } else if ((database->idle[0] = database->driver->connect(database, err))) {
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
        database->driver->disconnect(database->idle[--database->idle_count]);
    vec_free(&database->held_locks);
    free(database->address);
    free(database);
}

bool database_is_shared(const struct database *database)
{
    return database->driver->is_shared;
}

/* A NULL connection only gives up its place. */
static void return_connection(struct database *database, void *connection)
{
    pthread_mutex_lock(&database->lock);
    if (connection)
        database->idle[database->idle_count++] = connection;
    else
        database->open_count--;
    pthread_cond_signal(&database->returned);
    pthread_mutex_unlock(&database->lock);
}

/* The caller must hold the lock. Returns false after the timeout. */
static bool wait_for_room(struct database *database)
{
    int64_t end = monotonic_ns() + database->timeout_ns;
    const struct timespec deadline = { end / NS_PER_SECOND, end % NS_PER_SECOND };
    while (!database->idle_count && database->open_count == database->max_connections) {
        if (!database->timeout_ns)
            pthread_cond_wait(&database->returned, &database->lock);
        else if (monotonic_ns() < end)
            pthread_cond_clockwait(&database->returned, &database->lock, CLOCK_MONOTONIC,
                                   &deadline);
        else
            return false;
    }
    return true;
}

static void *take_connection(struct database *database, struct error *err)
{
    if (!outage_admit(&database->outage, database->timeout_ns, err))
        return NULL;
    void *connection = NULL;
    pthread_mutex_lock(&database->lock);
    bool has_room = wait_for_room(database);
    if (database->idle_count)
        connection = database->idle[--database->idle_count];
    else if (has_room)
        database->open_count++;
    pthread_mutex_unlock(&database->lock);
    if (!has_room)
        refuse_unavailable(err, "database", "all of this server's connections to it are busy");
    if (connection || !has_room)
        return connection;
    connection = database->driver->connect(database, err);
    if (!connection)
        return_connection(database, NULL);
    return connection;
}

/* SQLite makes a second writer poll, which is slower than waiting on a mutex. */
static bool needs_mutex(const struct session *session)
{
    return session->kind != SESSION_READ && !database_is_shared(session->database);
}

static struct session session_begin(struct database *database, enum session_kind kind)
{
    struct session session = { database, .kind = kind };
    if (needs_mutex(&session))
        pthread_mutex_lock(&database->writing);
    session.connection = take_connection(database, &session.failure);
    if (session.connection)
        database->driver->begin(&session);
    return session;
}

struct session session_to_read(struct database *database)
{
    return session_begin(database, SESSION_READ);
}

struct session session_to_write(struct database *database)
{
    return session_begin(database, SESSION_WRITE);
}

struct session session_to_append(struct database *database)
{
    return session_begin(database, SESSION_APPEND);
}

struct session session_to_maintain(struct database *database)
{
    return session_begin(database, SESSION_MAINTAIN);
}

void session_end(struct session *session)
{
    struct database *database = session->database;
    if (session->connection) {
        bool is_usable = database->driver->reset(database, session->connection);
        if (!is_usable)
            database->driver->disconnect(session->connection);
        return_connection(database, is_usable ? session->connection : NULL);
    }
    if (needs_mutex(session))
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

void session_script(struct session *session, const char *sql)
{
    if (!session->failure.code)
        session->database->driver->script(session, sql);
}

const char *session_sql(struct session *session, struct buffer *sql)
{
    const char *text = buffer_text(sql);
    if (!text[0])
        error_no_memory(&session->failure);
    return text;
}

static const struct database_driver *driver_of(const struct statement *statement)
{
    return statement->session->database->driver;
}

static struct statement start(struct session *session, const char *sql,
                              const struct sql_value *values, bool scans)
{
    struct statement statement = { session };
    if (!session->failure.code)
        driver_of(&statement)->start(&statement, sql, values, scans);
    return statement;
}

struct statement statement_begin(struct session *session, const char *sql,
                                 const struct sql_value *values)
{
    return start(session, sql, values, false);
}

struct statement statement_scan(struct session *session, const char *sql,
                                const struct sql_value *values)
{
    return start(session, sql, values, true);
}

void statement_end(struct statement *statement)
{
    if (statement->rows)
        driver_of(statement)->finish(statement);
    statement->rows = NULL;
}

bool statement_next(struct statement *statement)
{
    return !statement->session->failure.code && driver_of(statement)->next(statement);
}

const char *statement_text(const struct statement *statement, int column)
{
    return driver_of(statement)->text(statement, column);
}

int64_t statement_int(const struct statement *statement, int column)
{
    return driver_of(statement)->number(statement, column);
}

const void *statement_blob(const struct statement *statement, int column, size_t *size)
{
    return driver_of(statement)->blob(statement, column, size);
}

int session_run(struct session *session, const char *sql, const struct sql_value *values)
{
    SCOPED(statement_end) struct statement statement = statement_begin(session, sql, values);
    while (statement_next(&statement))
        continue;
    return session->failure.code ? 0 : driver_of(&statement)->changes(&statement);
}

int64_t session_number(struct session *session, const char *sql, const struct sql_value *values)
{
    SCOPED(statement_end) struct statement statement = statement_begin(session, sql, values);
    return statement_next(&statement) ? statement_int(&statement, 0) : 0;
}

static bool read_version(struct session *session, size_t known, int64_t *version, struct error *err)
{
    *version = session->failure.code ? 0 : session->database->driver->read_version(session);
    if (!session_check(session, err))
        return false;
    return *version <= (int64_t)known ||
           error_set(err, EINVAL,
                     "the catalogue is of version %lld, and this hearth knows up to %zu; upgrade "
                     "hearth",
                     (long long)*version, known);
}

static bool peek_version(struct database *database, size_t known, int64_t *version,
                         struct error *err)
{
    SCOPED(session_end) struct session session = session_to_read(database);
    return read_version(&session, known, version, err);
}

bool database_check_health(struct database *database, size_t step_count, struct error *err)
{
    int64_t version;
    return peek_version(database, step_count, &version, err) &&
           (version == (int64_t)step_count ||
            error_set(err, EIO, "the store's catalogue was emptied or replaced; restart"));
}

bool database_migrate(struct database *database, const struct migration *steps, size_t count,
                      bool creates, struct error *err)
{
    int64_t version;
    /* Most starts find nothing to do, and need not hold up the other replicas. */
    if (!peek_version(database, count, &version, err))
        return false;
    if (version == (int64_t)count)
        return true;
    if (!version && !creates)
        return error_set(err, ENOENT, "the database holds no store; check its name");
    SCOPED(session_end) struct session session = session_to_maintain(database);
    if (!read_version(&session, count, &version, err))
        return false;
    for (; version < (int64_t)count && !session.failure.code; version++)
        database->driver->migrate(&session, &steps[version], version + 1);
    return session_commit(&session, err);
}

/* The caller must hold the database's lock. */
static const char **find_held(struct database *database, const char *name)
{
    vec_each(held, &database->held_locks)
        if (strcmp(*held, name) == 0)
            return held;
    return NULL;
}

bool named_lock_try(struct named_lock *lock, struct database *database, const char *name,
                    struct error *err)
{
    pthread_mutex_lock(&database->lock);
    bool is_free = !find_held(database, name);
    bool is_noted = is_free && vec_push(&database->held_locks, name);
    pthread_mutex_unlock(&database->lock);
    if (!is_noted)
        return !is_free || error_no_memory(err);
    *lock = (struct named_lock){ .is_held = true, .name = name, .database = database };
    if (!database_is_shared(database))
        return true;
    lock->session = session_begin(database, SESSION_LOCK);
    if (!lock->session.failure.code && database->driver->try_lock(&lock->session, name))
        return true;
    bool was_asked = session_check(&lock->session, err);
    named_lock_release(lock);
    return was_asked;
}

void named_lock_release(struct named_lock *lock)
{
    struct database *database = lock->database;
    if (!lock->is_held)
        return;
    if (lock->session.database)
        session_end(&lock->session);
    pthread_mutex_lock(&database->lock);
    const char **held = find_held(database, lock->name);
    *held = database->held_locks.items[--database->held_locks.count];
    pthread_mutex_unlock(&database->lock);
    *lock = (struct named_lock){ 0 };
}
