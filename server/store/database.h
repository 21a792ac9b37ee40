/* The store's SQL, on SQLite or PostgreSQL. A session is one transaction on a connection of its
 * own. It remembers its first failure, and does nothing after it. A database that cannot be reached
 * or is too slow fails with EBUSY; a commit that fails so may yet have been made.
 *
 * Write what both databases run:
 * - Parameters are ? or ?NUMBER, but not both in one statement.
 * - Column types are INTEGER (64 bits), TEXT and BLOB, in capitals. Text is any bytes but NUL, and
 *   compares byte by byte. An indexed row may have 1,300 bytes. An INTEGER PRIMARY KEY numbers
 *   itself if an INSERT omits it. A table may be WITHOUT ROWID.
 * - Use ON CONFLICT, coalesce and CASE, not OR REPLACE, OR IGNORE, ifnull, rowid or max(a, b).
 * - A condition is not a number: write `? = 1`. sum() is not an integer until it is CAST AS BIGINT.
 * - Name each subquery of a FROM, and group by every column that is not aggregated.
 *
 * A thread has one session at a time, and does nothing slow in it, such as using objects:
 * PostgreSQL ends a transaction that stays idle. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

struct database;

/* Each returns NULL on failure. A NULL path keeps the database in memory. */
struct database *database_open_sqlite(const char *path, struct error *err);
/* The URL begins with postgres:// or postgresql://. No call waits much longer than the timeout. */
struct database *database_open_postgres(const char *url, int64_t timeout_ns, struct error *err);
void database_close(struct database *database); /* accepts NULL */
/* Whether other processes, the replicas, serve it too. */
bool database_is_shared(const struct database *database);

enum session_kind {
    SESSION_READ,
    SESSION_APPEND,
    SESSION_WRITE,
    SESSION_MAINTAIN,
    SESSION_LOCK, /* only for named_lock_try */
};

struct session {
    struct database *database;
    void *connection;
    enum session_kind kind;
    struct error failure; /* its code is 0 while all is well */
};

/* Sees the database as it was at one moment, and blocks nobody. */
struct session session_to_read(struct database *database);
/* Runs while no other session changes anything, on any replica. So what it has read stays true. */
struct session session_to_write(struct database *database);
/* The same, except that other sessions of this kind may run beside it, for throughput. Leave
 * conflicts between them to unique keys and ON CONFLICT, and change shared rows in a fixed order.
 */
struct session session_to_append(struct database *database);
/* As session_to_write, without time limits. It is for migrations and copying. */
struct session session_to_maintain(struct database *database);
/* For SCOPED: undoes whatever was not committed. */
void session_end(struct session *session);
bool session_check(const struct session *session, struct error *err) MUST_CHECK;
bool session_commit(struct session *session, struct error *err) MUST_CHECK;

struct sql_value {
    enum { SQL_NULL, SQL_INTEGER, SQL_TEXT, SQL_BLOB } type;
    const void *bytes; /* must outlive the statement */
    int64_t number;    /* or the size of a blob */
};

static inline struct sql_value sql_text(const char *text) /* NULL is "" */
{
    return (struct sql_value){ SQL_TEXT, text ? text : "" };
}

static inline struct sql_value sql_int(int64_t number)
{
    return (struct sql_value){ SQL_INTEGER, .number = number };
}

static inline struct sql_value sql_blob(const void *bytes, size_t size)
{
    return (struct sql_value){ SQL_BLOB, size ? bytes : "", (int64_t)size };
}

#define VALUES(...) ((const struct sql_value[]){ __VA_ARGS__ })

struct statement {
    struct session *session;
    void *rows; /* the driver's */
};

/* There must be a value for each of the statement's parameters. Call statement_next to be sure that
 * it runs. Other statements may run between its rows. */
struct statement statement_begin(struct session *session, const char *sql,
                                 const struct sql_value *values);
/* The same for a SELECT whose rows may be too many to hold in memory at once. */
struct statement statement_scan(struct session *session, const char *sql,
                                const struct sql_value *values);
void statement_end(struct statement *statement);  /* for SCOPED */
bool statement_next(struct statement *statement); /* false at the end, and on failure */
/* These read the current row. A NULL reads as "", 0 or no bytes. */
const char *statement_text(const struct statement *statement, int column);
int64_t statement_int(const struct statement *statement, int column);
const void *statement_blob(const struct statement *statement, int column, size_t *size);

/* Runs one statement to its end, and returns the number of rows that it changed. */
int session_run(struct session *session, const char *sql, const struct sql_value *values);
/* Returns the first column of the first row, or 0. */
int64_t session_number(struct session *session, const char *sql, const struct sql_value *values);
/* Runs any number of statements that have no parameters. */
void session_script(struct session *session, const char *sql);
/* Returns the text of a statement that was built, and fails the session if memory ran out. */
const char *session_sql(struct session *session, struct buffer *sql);

/* One step of the schema. A step that was released never changes. */
struct migration {
    const char *sql;
    const char *then_in_sqlite; /* or NULL */
};

/* Applies the steps that the database lacks, all or none, and once even if replicas start together.
 * It refuses a newer database, another program's, and an empty one unless it `creates`. */
bool database_migrate(struct database *database, const struct migration *steps, size_t count,
                      bool creates, struct error *err) MUST_CHECK;
/* Whether it can be read, and has had exactly that many steps. The error names no path. */
bool database_check_health(struct database *database, size_t step_count, struct error *err)
    MUST_CHECK;

/* Keeps a job to one thread of one replica at a time. It ends if its replica or the database does,
 * or after 15 minutes, and its holder is not told. So it only saves work: the session that commits
 * a job's result must check that nobody else has. */
struct named_lock {
    bool is_held;
    const char *name;
    struct database *database;
    struct session session;
};

/* Does not wait: it succeeds without `is_held` if another has the lock. Zero-initialise the lock.
 * Its holder may open sessions. */
bool named_lock_try(struct named_lock *lock, struct database *database, const char *name,
                    struct error *err) MUST_CHECK;
void named_lock_release(struct named_lock *lock); /* for SCOPED */
