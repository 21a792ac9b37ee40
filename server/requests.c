#include "server/requests.h"

#include "core/base/io.h"
#include "server/routes/routes.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

enum { STATUS_TIMED_OUT = 408, STATUS_CLIENT_LEFT = 499, LINGER_MS = 1000 };

struct request {
    struct exchange *exchange;
    struct connection *client;
    struct log_record log_record; /* its status is 0 until there is a reply */
    int64_t began;
    bool has_unread_body;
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

static void note_reply(struct log_record *log_record, struct reply *reply)
{
    struct stat file = { .st_size = (off_t)reply->body.size };
    if (reply->body_fd >= 0)
        fstat(reply->body_fd, &file);
    log_record->status = reply->status;
    log_record->bytes_out = (uint64_t)file.st_size;
    if (reply->status >= 500)
        snprintf(log_record->failure, sizeof log_record->failure, "%.*s",
                 (int)sizeof log_record->failure - 1, reply->failure.text);
}

/* On success the response owns the body. */
static struct MHD_Response *make_response(struct reply *reply)
{
    static const char no_memory[] = "{\"error\":\"out of memory\"}\n";
    struct MHD_Response *response = NULL;
    struct stat file;
    if (reply->status >= 400 && reply->body_fd < 0 && reply->body.size == 0)
        return MHD_create_response_from_buffer(strlen(no_memory), (void *)no_memory,
                                               MHD_RESPMEM_PERSISTENT);
    if (reply->body_fd < 0)
        response = MHD_create_response_from_buffer(reply->body.size, reply->body.data,
                                                   MHD_RESPMEM_MUST_FREE);
    else if (fstat(reply->body_fd, &file) == 0)
        response = MHD_create_response_from_fd64((uint64_t)file.st_size, reply->body_fd);
    if (response) {
        reply->body = (struct buffer){ 0 };
        reply->body_fd = -1;
    }
    return response;
}

static void add_query_text(struct buffer *url, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        buffer_printf(url, isalnum(*at) || strchr("-._~,:@/", *at) ? "%c" : "%%%02X", *at);
}

static enum MHD_Result add_to_query(void *context, enum MHD_ValueKind kind, const char *key,
                                    const char *value)
{
    (void)kind;
    struct buffer *query = context;
    buffer_add_text(query, query->size ? "&" : "?");
    add_query_text(query, key);
    if (value) {
        buffer_add_text(query, "=");
        add_query_text(query, value);
    }
    return MHD_YES;
}

/* A redirect keeps the request's query, which is the viewer's state. libmicrohttpd has already
 * decoded the query, so it is encoded again. */
static bool add_redirect(struct MHD_Response *response, struct MHD_Connection *connection,
                         const char *path)
{
    SCOPED(buffer_free) struct buffer query = { 0 };
    SCOPED(buffer_free) struct buffer url = { 0 };
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_to_query, &query);
    buffer_printf(&url, "%s%s", path, buffer_text(&query));
    return !query.failed && !url.failed &&
           MHD_add_response_header(response, "Location", buffer_text(&url));
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct request *request)
{
    struct reply *reply = &request->exchange->reply;
    if (request->exchange->site->is_closing)
        reply_header(request->exchange, "Connection", "close");
    note_reply(&request->log_record, reply);
    connection_enter(request->client, PHASE_SENDING);
    struct MHD_Response *response = make_response(reply);
    if (!response)
        return MHD_NO;
    bool ready =
        MHD_add_response_header(response, "Content-Type", reply->media_type) &&
        (!reply->gzip_encoded || MHD_add_response_header(response, "Content-Encoding", "gzip"));
    for (size_t i = 0; ready && i < reply->header_count; i++) {
        const char *name = reply->headers[i].name, *value = reply->headers[i].value;
        if (reply->status == 308 && strcmp(name, "Location") == 0)
            ready = add_redirect(response, connection, value);
        else
            ready = MHD_add_response_header(response, name, value);
    }
    for (size_t i = 0; ready && i < COUNT_OF(constant_headers); i++)
        ready = MHD_get_response_header(response, constant_headers[i][0]) ||
                MHD_add_response_header(response, constant_headers[i][0], constant_headers[i][1]);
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

static void read_headers(struct request *request, struct MHD_Connection *connection)
{
    struct exchange *exchange = request->exchange;
    exchange->host = header(connection, "Host");
    exchange->origin = header(connection, "Origin");
    exchange->fetch_site = header(connection, "Sec-Fetch-Site");
    exchange->authorization = header(connection, "Authorization");
    exchange->accepts_gzip = accepts_gzip(header(connection, "Accept-Encoding"));
    request->has_unread_body =
        header(connection, "Content-Length") || header(connection, "Transfer-Encoding");
    log_record_set_client(
        &request->log_record,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        exchange->site->public_url.origin[0] ? header(connection, "X-Forwarded-For") : NULL);
    const struct log_record *logged = &request->log_record;
    exchange->client = logged->forwarded_for[0] ? logged->forwarded_for : logged->peer;
}

/* The page's relative URLs need the slash. */
static void redirect_into_prefix(struct exchange *exchange)
{
    exchange->accepts_gzip = false;
    reply_begin(exchange, "text/plain");
    exchange->reply.status = 308;
    reply_header(exchange, "Location", "%s/", exchange->site->public_url.prefix);
}

static enum MHD_Result begin(struct request *request, struct MHD_Connection *connection)
{
    struct exchange *exchange = request->exchange;
    const char *length = header(connection, "Content-Length");
    connection_enter(request->client, PHASE_RECEIVING);
    read_headers(request, connection);
    if (!exchange->path[0])
        redirect_into_prefix(exchange);
    bool admitted = !exchange->reply.status && route_admit(exchange);
    connection_trust(request->client, admitted && exchange->user[0]);
    /* A page's query string is the viewer's state, and the viewer reports any errors in it. */
    if (admitted && (!length || exchange_allows_body(exchange, strtoull(length, NULL, 10))) &&
        route_takes_params(exchange))
        MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_param, exchange);
    return exchange->reply.status ? send_reply(connection, request) : MHD_YES;
}

static struct request *request_new(struct site *site, struct MHD_Connection *connection,
                                   const char *method, const char *path)
{
    struct connection *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct request *request = client ? malloc(sizeof *request) : NULL;
    struct exchange *exchange = request ? exchange_new(site) : NULL;
    if (!exchange) {
        free(request);
        return NULL;
    }
    *request = (struct request){ exchange, client, .began = monotonic_ns() };
    exchange->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    exchange->connection = connection;
    exchange->method = method;
    exchange->path = public_url_strip(&site->public_url, path);
    log_record_set_request(&request->log_record, method, path, site->access);
    return request;
}

/* libmicrohttpd cannot reply in the middle of a body, so a rejected body is still read, until the
 * connection's deadline. */
static void receive(struct request *request, const char *piece, size_t size)
{
    struct exchange *exchange = request->exchange;
    exchange_receive(exchange, piece, size);
    if (exchange->takes_upload && exchange->received <= exchange->site->uploads.max_bytes)
        connection_credit(request->client, size);
}

/* Returns false if the client left while it waited. */
static bool answer(struct exchange *exchange)
{
    SCOPED(slot_release) struct work_slot slot = { 0 };
    if (!slot_acquire(&slot, &exchange->site->queues, route_queue(exchange), exchange->socket))
        return false;
    route_reply(exchange);
    return true;
}

enum MHD_Result on_request(void *site, struct MHD_Connection *connection, const char *path,
                           const char *method, const char *version, const char *piece,
                           size_t *piece_size, void **state)
{
    (void)version;
    struct request *request = *state;
    if (!request) {
        *state = request = request_new(site, connection, method, path);
        return request ? begin(request, connection) : MHD_NO;
    }
    if (*piece_size) {
        receive(request, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    request->has_unread_body = false;
    connection_enter(request->client, PHASE_WORKING);
    return request->exchange->reply.status || answer(request->exchange)
               ? send_reply(connection, request)
               : MHD_NO;
}

/* Closing a socket with unread bytes resets it, and a client that is still sending would lose the
 * error reply. The connection's deadline limits this wait. */
static void discard_rest(int socket)
{
    char discarded[16384];
    while (poll(&(struct pollfd){ socket, POLLIN }, 1, LINGER_MS) > 0 &&
           recv(socket, discarded, sizeof discarded, MSG_DONTWAIT) > 0)
        continue;
}

static void record(struct request *request)
{
    struct exchange *exchange = request->exchange;
    struct log_record *log_record = &request->log_record;
    if (!log_record->status)
        log_record->status =
            connection_was_closed(request->client) ? STATUS_TIMED_OUT : STATUS_CLIENT_LEFT;
    snprintf(log_record->user, sizeof log_record->user, "%s", exchange->user);
    log_record->bytes_in = exchange->received;
    log_record->duration_ns = monotonic_ns() - request->began;
    traffic_add(&exchange->site->traffic, log_record->status, log_record->duration_ns);
    access_log_write(&exchange->site->log, log_record);
}

void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                    enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection;
    struct request *request = *state;
    if (!request)
        return;
    int socket = request->exchange->socket;
    record(request);
    exchange_free(request->exchange);
    connection_enter(request->client, PHASE_AWAITING);
    if (request->has_unread_body && reason == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        discard_rest(socket);
    free(request);
    *state = NULL;
}
