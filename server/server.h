/* The HTTP server. It answers on threads of its own, which inherit the caller's signal mask. */
#pragma once

#include "server/access.h"
#include "server/catalogue.h"
#include "server/conversion.h"
#include "server/listener.h"

/* What is served, where and to whom. It must outlive the server. */
struct site {
    struct listener listener;
    struct access *access;
    struct catalogue catalogue;
    struct converter converter;
    int stop_fd; /* unless negative, a byte sent here ends the recording of the one profile */
};

struct server;

/* Takes over the listener's descriptor. NULL on failure. */
struct server *server_start(struct site *site, struct error *err);
/* Waits for the queries that are under way, and ends conversions. Accepts NULL. */
void server_stop(struct server *server);
