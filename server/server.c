/* Joins libmicrohttpd to the route table. */
#include "server/server.h"

#include "server/routes.h"

#include <errno.h>
#include <microhttpd.h>
#include <sys/stat.h>

enum { MOST_CONNECTIONS = 700, IDLE_SECONDS = 60 };

struct server {
    struct MHD_Daemon *daemon;
    struct site *site;
};

static const char *const constant_headers[][2] = {
    { "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
      "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
      "frame-ancestors 'none'" },
    { "X-Content-Type-Options", "nosniff" },
    { "Referrer-Policy", "no-referrer" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Cache-Control", "no-store" },
    { "Vary", "Accept-Encoding" },
};

/* On success the response owns the body. */
static struct MHD_Response *make_response(struct reply *reply)
{
    struct MHD_Response *response = NULL;
    struct stat spool;
    if (reply->spool_fd < 0)
        response = MHD_create_response_from_buffer(reply->body.size, reply->body.data,
                                                   MHD_RESPMEM_MUST_FREE);
    else if (fstat(reply->spool_fd, &spool) == 0)
        response = MHD_create_response_from_fd64((uint64_t)spool.st_size, reply->spool_fd);
    if (response) {
        reply->body = (struct buffer){ 0 };
        reply->spool_fd = -1;
    }
    return response;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply *reply)
{
    struct MHD_Response *response = make_response(reply);
    if (!response)
        return MHD_NO;
    bool ready =
        MHD_add_response_header(response, "Content-Type", reply->media_type) &&
        (!reply->gzip_encoded || MHD_add_response_header(response, "Content-Encoding", "gzip")) &&
        (!reply->header_name ||
         MHD_add_response_header(response, reply->header_name, reply->header_value));
    for (size_t i = 0; ready && i < COUNT_OF(constant_headers); i++)
        ready = MHD_add_response_header(response, constant_headers[i][0], constant_headers[i][1]);
    enum MHD_Result result =
        ready ? MHD_queue_response(connection, reply->status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result add_param(void *context, enum MHD_ValueKind kind, const char *key,
                                 size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    struct exchange *exchange = context;
    if (strlen(key) != key_size || (value && strlen(value) != value_size))
        reply_error(exchange, 400, "a parameter holds a NUL byte; remove the %00");
    else if (key_size && !params_add(&exchange->params, key, value))
        reply_error(exchange, 500, "out of memory");
    return exchange->reply.status ? MHD_NO : MHD_YES;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result begin(struct exchange *exchange, struct MHD_Connection *connection)
{
    exchange->host = header(connection, "Host");
    exchange->authorization = header(connection, "Authorization");
    exchange->accepts_gzip = accepts_gzip(header(connection, "Accept-Encoding"));
    const char *length = header(connection, "Content-Length");
    if (!route_admit(exchange))
        return send_reply(connection, &exchange->reply);
    /* A page's query is its own state, and the page says what it cannot use. */
    if ((!length || exchange_allows_body(exchange, strtoull(length, NULL, 10))) &&
        strncmp(exchange->path, "/api/", strlen("/api/")) == 0)
        MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_param, exchange);
    return exchange->reply.status ? send_reply(connection, &exchange->reply) : MHD_YES;
}

/* Called once for the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state)
{
    (void)version;
    struct exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = exchange_new(site);
        if (!exchange)
            return MHD_NO;
        exchange->method = method;
        exchange->path = path;
        return begin(exchange, connection);
    }
    if (*piece_size) {
        exchange_receive(exchange, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    if (!exchange->reply.status)
        route_answer(exchange);
    return send_reply(connection, &exchange->reply);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    exchange_free(*state);
    *state = NULL;
}

struct server *server_start(struct site *site, struct error *err)
{
    struct server *server = calloc(1, sizeof *server);
    if (!server) {
        error_no_memory(err);
        return NULL;
    }
    /* With a thread for each connection, a heavy query holds up no other. */
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    server->site = site;
    server->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, site, MHD_OPTION_LISTEN_SOCKET,
                         take_fd(&site->listener.fd), MHD_OPTION_NOTIFY_COMPLETED, on_request_end,
                         NULL, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (server->daemon)
        return server;
    error_set(err, EAGAIN,
              "cannot start the HTTP server; check the limits on threads and open files with "
              "`ulimit -u -n`");
    free(server);
    return NULL;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    server->site->converter.stopping = true;
    MHD_stop_daemon(server->daemon);
    free(server);
}
