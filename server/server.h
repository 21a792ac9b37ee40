/* The HTTP server. It answers on threads of its own, which inherit the caller's signal mask. */
#pragma once

#include "server/routes/site.h"

struct server;

/* Takes over the listener's descriptor. NULL on failure. */
struct server *server_start(struct site *site, struct error *err);
/* Takes no more connections, and ends each one after its reply. */
void server_close(struct server *server);
/* Waits for the queries that are under way, and ends conversions. Accepts NULL. */
void server_stop(struct server *server);
