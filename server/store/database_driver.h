/* What sessions.c needs from a kind of database. A call that takes a session or a statement notes
 * a failure in the session, and is not made once the session has failed. */
#pragma once

#include "core/base/vec.h"
#include "server/store/database.h"
#include "server/store/outage.h"

#include <pthread.h>

struct database_driver {
    bool is_shared;
    void *(*connect)(struct database *database, struct error *err);
    void (*disconnect)(void *connection);
    void (*begin)(struct session *session);
    /* Undoes what was not committed. Returns false if the connection is of no more use. */
    bool (*reset)(struct database *database, void *connection);
    void (*script)(struct session *session, const char *sql);

    void (*start)(struct statement *statement, const char *sql, const struct sql_value *values,
                  bool scans);
    bool (*next)(struct statement *statement);
    const char *(*text)(const struct statement *statement, int column);
    int64_t (*number)(const struct statement *statement, int column);
    const void *(*blob)(const struct statement *statement, int column, size_t *size);
    int (*changes)(const struct statement *statement);
    void (*finish)(struct statement *statement); /* also after a failure, if it has rows */

    /* The number of migrations so far. A database that is not hearth's is a failure. */
    int64_t (*read_version)(struct session *session);
    void (*migrate)(struct session *session, const struct migration *step, int64_t new_version);
    /* Takes a lock until the session ends. Only a shared database needs it. */
    bool (*try_lock)(struct session *session, const char *name);
};

enum { MAX_DATABASE_CONNECTIONS = 16 };

struct database {
    const struct database_driver *driver;
    char *address; /* a path, a URL that may hold a password, or NULL */
    size_t max_connections;
    int64_t timeout_ns; /* 0 for none */
    struct outage outage;

    /* The rest is private to sessions.c. */
    pthread_mutex_t writing;
    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t returned;
    void *idle[MAX_DATABASE_CONNECTIONS];
    size_t idle_count, open_count;
    VEC(const char *) held_locks;
};

/* Takes the first four members from the settings, and connects. Returns NULL on failure. */
struct database *database_open(const struct database *settings, struct error *err);
