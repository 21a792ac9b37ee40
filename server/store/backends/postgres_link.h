/* One connection to PostgreSQL, on which no call waits longer than its timeout. */
#pragma once

#include "server/store/backends/libpq.h"
#include "server/store/database_driver.h"

struct postgres_link {
    struct libpq pq;
    PGconn *connection;
    struct database *database;
    int64_t timeout_ns; /* of each statement; 0 for none */
    unsigned cursors;   /* so far, to name the next */
    bool is_broken;     /* it must be replaced before it is used again */
    bool was_closed;    /* by the other side */
};

/* Connects a new link, or a broken one anew. No error shows the password. */
bool postgres_connect(struct postgres_link *link, struct error *err) MUST_CHECK;
void postgres_disconnect(struct postgres_link *link);

/* Runs one statement with `count` values, or several statements if `count` is negative. Returns the
 * last result for the caller to clear, or NULL on failure. */
PGresult *postgres_run(struct postgres_link *link, const char *sql, const struct sql_value *values,
                       int count, struct error *err);
