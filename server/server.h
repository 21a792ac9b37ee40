/* The HTTP server. It answers on threads of its own, which inherit the caller's signal mask. */
#pragma once

#include "server/routes/site.h"

struct server;

/* Takes over the listener's descriptor. Returns NULL on failure. */
struct server *server_start(struct site *site, struct error *err);
/* Stops accepting connections, and closes each open one after its reply. */
void server_close(struct server *server);
/* Waits for running queries, and kills conversions. Accepts NULL. */
void server_stop(struct server *server);
