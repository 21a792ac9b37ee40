/* Closes slow and idle connections. libmicrohttpd's own timeout restarts with every byte, so one
 * byte a minute would satisfy it. Any thread may call these. */
#pragma once

#include "core/base/error.h"

/* After the timeout, a body must keep up this average rate. */
enum { MIN_BYTES_PER_SECOND = 1024 };

enum phase {
    PHASE_AWAITING, /* the headers of a request */
    PHASE_RECEIVING,
    PHASE_WORKING, /* the only one without a deadline */
    PHASE_SENDING,
};

struct connections;
struct connection;

/* Beyond `capacity`, each new connection evicts an old one that has sent no credentials, or else an
 * idle one. Returns NULL on failure. */
struct connections *connections_start(int64_t timeout_ns, size_t capacity, struct error *err);
void connections_stop(struct connections *all); /* once none is left; accepts NULL */

/* A connection is closed by shutting down its socket, so the descriptor must stay open until
 * connection_remove. This may wait briefly for an eviction. Returns NULL if memory runs out. */
struct connection *connection_add(struct connections *all, int socket);
void connection_remove(struct connection *connection); /* while awaiting; accepts NULL */
void connection_enter(struct connection *connection, enum phase phase);
/* Records whether its latest request had credentials. */
void connection_trust(struct connection *connection, bool trusted);
/* Extends the deadline for bytes that were received. */
void connection_credit(struct connection *connection, size_t bytes);
bool connection_was_closed(struct connection *connection);

struct connection_counts {
    uint64_t open, busy, working; /* a busy one has a request in progress */
    uint64_t timed_out, displaced;
};

struct connection_counts connections_count(struct connections *all);
