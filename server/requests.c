#include "server/requests.h"

#include "core/base/io.h"
#include "core/base/json_parse.h"
#include "server/routes/routes.h"
#include "server/routes/weighing.h"

#include <jansson.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

enum { STATUS_TIMED_OUT = 408, STATUS_CLIENT_LEFT = 499, LINGER_MS = 1000 };

struct request {
    struct exchange *exchange;
    struct connection *client;
    struct visit visit; /* its status is 0 until there is a reply */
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

static void note_reply(struct visit *visit, struct reply *reply)
{
    struct stat spool = { .st_size = (off_t)reply->body.size };
    if (reply->spool_fd >= 0)
        fstat(reply->spool_fd, &spool);
    visit->status = reply->status;
    visit->bytes_out = (uint64_t)spool.st_size;
    if (reply->status < 500)
        return;
    json_auto_t *body = json_parse(buffer_text(&reply->body), reply->body.size, 0, NULL);
    const char *text = json_string_value(json_object_get(body, "error"));
    snprintf(visit->failure, sizeof visit->failure, "%s", text ? text : "");
}

/* On success the response owns the body. */
static struct MHD_Response *make_response(struct reply *reply)
{
    static const char no_memory[] = "{\"error\":\"out of memory\"}\n";
    struct MHD_Response *response = NULL;
    struct stat spool;
    if (reply->status >= 400 && reply->spool_fd < 0 && reply->body.size == 0)
        return MHD_create_response_from_buffer(strlen(no_memory), (void *)no_memory,
                                               MHD_RESPMEM_PERSISTENT);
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

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct request *request)
{
    struct reply *reply = &request->exchange->reply;
    if (request->exchange->site->is_closing)
        reply_header(request->exchange, "Connection", "close");
    note_reply(&request->visit, reply);
    connection_enter(request->client, PHASE_SENDING);
    struct MHD_Response *response = make_response(reply);
    if (!response)
        return MHD_NO;
    bool ready =
        MHD_add_response_header(response, "Content-Type", reply->media_type) &&
        (!reply->gzip_encoded || MHD_add_response_header(response, "Content-Encoding", "gzip"));
    for (size_t i = 0; ready && i < reply->header_count; i++)
        ready = MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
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
    visit_set_client(
        &request->visit,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        exchange->site->public_url.origin[0] ? header(connection, "X-Forwarded-For") : NULL);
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
    connection_trust(request->client, admitted && exchange->asker[0]);
    /* A page's query is its own state, and the page says what it cannot use. */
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
    exchange->method = method;
    exchange->path = public_url_strip(&site->public_url, path);
    visit_set_request(&request->visit, method, path, access_owner_token(site->access));
    return request;
}

/* The library sends no reply in the middle of a body, so one that was refused there is read on, but
 * not for ever. */
static void receive(struct request *request, const char *piece, size_t size)
{
    struct exchange *exchange = request->exchange;
    exchange_receive(exchange, piece, size);
    if (exchange->takes_upload && exchange->received <= exchange->site->uploads.largest_bytes)
        connection_credit(request->client, size);
}

/* False if the client left while it waited. */
static bool answer(struct exchange *exchange)
{
    SCOPED(turn_end) struct turn turn = { 0 };
    if (!turn_take(&turn, &exchange->site->turns, lane_for_request(exchange), exchange->socket))
        return false;
    route_answer(exchange);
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

/* Closing a socket with bytes unread resets it, and a client that is still sending would lose the
 * refusal. The connection's deadline bounds this. */
static void discard_rest(int socket)
{
    char scrap[16384];
    while (poll(&(struct pollfd){ socket, POLLIN }, 1, LINGER_MS) > 0 &&
           recv(socket, scrap, sizeof scrap, MSG_DONTWAIT) > 0)
        continue;
}

static void record(struct request *request)
{
    struct exchange *exchange = request->exchange;
    struct visit *visit = &request->visit;
    if (!visit->status)
        visit->status = connection_was_cut(request->client) ? STATUS_TIMED_OUT : STATUS_CLIENT_LEFT;
    snprintf(visit->asker, sizeof visit->asker, "%s", exchange->asker);
    visit->bytes_in = exchange->received;
    visit->duration_ns = monotonic_ns() - request->began;
    traffic_add(&exchange->site->traffic, visit->status, visit->duration_ns);
    access_log_write(&exchange->site->log, visit);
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
