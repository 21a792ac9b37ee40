/* Keeps slow and idle clients from holding on to the server. The HTTP library's own time-out starts
 * over with every byte, so one byte a minute would satisfy it. Any thread may call these. */
#pragma once

#include "core/base/error.h"

/* A body must move this fast on average, once the patience is used up. */
enum { SLOWEST_BYTES_A_SECOND = 1024 };

enum phase {
    PHASE_AWAITING, /* the headers of a request */
    PHASE_RECEIVING,
    PHASE_WORKING, /* the only one without a deadline */
    PHASE_SENDING,
};

struct connections;
struct connection;

/* Beyond `room`, each new connection ends an old one that has shown no credentials, or else an idle
 * one. NULL on failure. */
struct connections *connections_start(int64_t patience_ns, size_t room, struct error *err);
void connections_stop(struct connections *all); /* once none is left; accepts NULL */

/* A connection is ended by shutting its socket down, which must stay open until it is removed.
 * It may wait briefly for room. NULL when memory runs out. */
struct connection *connection_add(struct connections *all, int socket);
void connection_remove(struct connection *connection); /* while awaiting; accepts NULL */
void connection_enter(struct connection *connection, enum phase phase);
/* Whether its latest request had credentials. */
void connection_trust(struct connection *connection, bool trusted);
/* Bytes that were received earn it more time. */
void connection_credit(struct connection *connection, size_t bytes);
bool connection_was_cut(struct connection *connection);

struct connection_counts {
    uint64_t open, busy, working; /* the second are those with a request under way */
    uint64_t timed_out, displaced;
};

struct connection_counts connections_count(struct connections *all);
