#include "server/routes/exchange.h"

#include "core/base/io.h"
#include "server/base/spool.h"
#include "server/routes/downloads.h"
#include "server/routes/uploads.h"

#include <stdarg.h>
#include <stdio.h>

struct exchange *exchange_new(struct site *site)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (exchange) {
        exchange->site = site;
        exchange->reply.spool_fd = exchange->upload_fd = exchange->socket = -1;
    }
    return exchange;
}

static void use_sink(struct exchange *exchange, struct sink sink)
{
    exchange->sink = sink;
    exchange->sink.may_deliver = download_grow;
    exchange->sink.context = exchange;
}

static void reset_reply(struct exchange *exchange, unsigned status, const char *media_type)
{
    sink_free(&exchange->sink);
    buffer_free(&exchange->reply.body);
    close_fd(&exchange->reply.spool_fd);
    download_release(exchange);
    exchange->reply = (struct reply){ status, media_type, .spool_fd = -1 };
    use_sink(exchange, sink_to_memory(&exchange->reply.body));
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    reset_reply(exchange, 0, NULL);
    params_free(&exchange->params);
    buffer_free(&exchange->body);
    upload_release(exchange);
    free(exchange);
}

bool exchange_allows_body(struct exchange *exchange, uint64_t size)
{
    if (exchange->takes_upload)
        return exchange->received ? upload_reserve(exchange, size) : upload_admit(exchange, size);
    if (size > LARGEST_BODY)
        reply_error(exchange, 413,
                    "the request's body is too large; this route takes no more than 64 KB");
    return size <= LARGEST_BODY;
}

static bool keep_piece(struct exchange *exchange, const void *piece, size_t size, struct error *err)
{
    if (!exchange->takes_upload) {
        buffer_add(&exchange->body, piece, size);
        return !exchange->body.failed || error_no_memory(err);
    }
    if (exchange->upload_fd < 0 &&
        (exchange->upload_fd = store_spool(exchange->site->catalogue.store, err)) < 0)
        return false;
    return write_all(exchange->upload_fd, piece, size) ||
           error_errno(err, "the server cannot write the file to its disk");
}

void exchange_receive(struct exchange *exchange, const void *piece, size_t size)
{
    struct error err;
    exchange->received += size;
    if (!exchange->reply.status && exchange_allows_body(exchange, exchange->received) &&
        !keep_piece(exchange, piece, size, &err))
        reply_error(exchange, exchange->takes_upload ? 507 : 500, err.text);
    if (exchange->reply.status)
        upload_release(exchange);
}

static struct sink *encode_if(struct exchange *exchange, bool wanted)
{
    exchange->reply.gzip_encoded = wanted && exchange->accepts_gzip;
    if (exchange->reply.gzip_encoded)
        sink_compress(&exchange->sink);
    return &exchange->sink;
}

struct sink *reply_begin(struct exchange *exchange, const char *media_type)
{
    reset_reply(exchange, 200, media_type);
    return encode_if(exchange, true);
}

bool reply_finish(struct exchange *exchange, struct error *err)
{
    return sink_finish(&exchange->sink, err);
}

bool reply_end_object(struct exchange *exchange, struct json_writer *json, struct error *err)
{
    jw_end_object(json);
    sink_char(json->sink, '\n');
    return reply_finish(exchange, err);
}

bool reply_no_content(struct exchange *exchange)
{
    reset_reply(exchange, 204, MEDIA_JSON);
    return true;
}

struct sink *reply_begin_spooled(struct exchange *exchange, const char *media_type, bool packed,
                                 struct error *err)
{
    reset_reply(exchange, 200, media_type);
    int fd = spool_open(err);
    if (fd < 0)
        return NULL;
    exchange->reply.spool_fd = fd;
    use_sink(exchange, sink_to_fd(fd));
    return encode_if(exchange, !packed);
}

void reply_header(struct exchange *exchange, const char *name, const char *format, ...)
{
    struct reply *reply = &exchange->reply;
    size_t at = 0;
    while (at < reply->header_count && strcasecmp(reply->headers[at].name, name) != 0)
        at++;
    if (at == MOST_HEADERS)
        return;
    reply->header_count = MAX(reply->header_count, at + 1);
    reply->headers[at].name = name;
    va_list args;
    va_start(args, format);
    vsnprintf(reply->headers[at].value, sizeof reply->headers[at].value, format, args);
    va_end(args);
}

void reply_error(struct exchange *exchange, unsigned status, const char *text)
{
    reset_reply(exchange, status, MEDIA_JSON);
    struct json_writer json = { .sink = &exchange->sink };
    jw_object(&json, NULL);
    jw_string(&json, "error", text);
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    struct error err;
    if (!reply_finish(exchange, &err))
        reset_reply(exchange, 500, MEDIA_JSON); /* it is sent with a constant body */
}

bool accepts_gzip(const char *accept_encoding)
{
    for (const char *item = accept_encoding; item && *item; item += strcspn(item, ",")) {
        item += strspn(item, ", \t");
        size_t length = strcspn(item, ",; \t");
        if (length != strlen("gzip") || strncasecmp(item, "gzip", length) != 0)
            continue;
        const char *weight = item + length + strspn(item + length, "; \t");
        return strncasecmp(weight, "q=", 2) != 0 || strtod(weight + 2, NULL) > 0;
    }
    return false;
}
