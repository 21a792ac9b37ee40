/* SQLite, as the store uses it. A session is one transaction on a connection of its own, so a slow
 * search holds up no other reader. It remembers its first failure, and does nothing after it. */
#pragma once

#include "core/base/error.h"

#include <sqlite3.h>

struct database;

/* A NULL path keeps it in memory. Returns NULL on failure. */
struct database *database_open(const char *path, struct error *err);
void database_close(struct database *database); /* accepts NULL */

/* Preallocates disk space where possible, so that deleting and revoking still work on a full
 * disk. */
void database_reserve_space(struct database *database);

struct session {
    struct database *database;
    sqlite3 *connection;
    bool writes;
    struct error failure; /* its code is 0 while all is well */
};

struct session session_to_read(struct database *database);
struct session session_to_write(struct database *database);
/* For SCOPED: undoes whatever was not committed. */
void session_end(struct session *session);
bool session_check(const struct session *session, struct error *err) MUST_CHECK;
bool session_commit(struct session *session, struct error *err) MUST_CHECK;

struct sql_value {
    const char *text; /* must outlive the statement; if NULL, the value is the number */
    int64_t number;
};

static inline struct sql_value sql_text(const char *text) /* NULL is "" */
{
    return (struct sql_value){ .text = text ? text : "" };
}

static inline struct sql_value sql_int(int64_t number)
{
    return (struct sql_value){ .number = number };
}

struct statement {
    struct session *session;
    sqlite3_stmt *prepared;
};

/* There must be a value for each of the statement's parameters. */
struct statement statement_begin(struct session *session, const char *sql,
                                 const struct sql_value *values);
void statement_end(struct statement *statement);  /* for SCOPED */
bool statement_next(struct statement *statement); /* false at the end, and on failure */
const char *statement_text(const struct statement *statement, int column); /* never NULL */
int64_t statement_int(const struct statement *statement, int column);

/* Runs one statement to its end, and returns the number of rows that it changed. */
int session_run(struct session *session, const char *sql, const struct sql_value *values);
/* Returns the first column of the first row, or 0. */
int64_t session_number(struct session *session, const char *sql, const struct sql_value *values);
/* Runs any number of statements that have no parameters. */
void session_script(struct session *session, const char *sql);

#define VALUES(...) ((const struct sql_value[]){ __VA_ARGS__ })
