#include "server/exchange.h"

#include "core/base/io.h"
#include "core/base/json_writer.h"
#include "server/spool.h"

#include <stdarg.h>
#include <stdio.h>

struct exchange *exchange_new(struct site *site)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (exchange) {
        exchange->site = site;
        exchange->reply.spool_fd = exchange->upload_fd = -1;
    }
    return exchange;
}

static void reset_reply(struct exchange *exchange, unsigned status, const char *media_type)
{
    sink_free(&exchange->sink);
    buffer_free(&exchange->reply.body);
    close_fd(&exchange->reply.spool_fd);
    exchange->reply = (struct reply){ status, media_type, .spool_fd = -1 };
    exchange->sink = sink_to_memory(&exchange->reply.body);
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    reset_reply(exchange, 0, NULL);
    params_free(&exchange->params);
    buffer_free(&exchange->body);
    close_fd(&exchange->upload_fd);
    free(exchange);
}

bool exchange_allows_body(struct exchange *exchange, uint64_t size)
{
    if (size <= (exchange->takes_upload ? LARGEST_UPLOAD : LARGEST_BODY))
        return true;
    reply_error(
        exchange, 413,
        exchange->takes_upload
            ? "the file is larger than the 2 GiB that an upload may be; gzip it, or open it "
              "with `hearth serve FILE`"
            : "the request's body is too large; this route takes no more than 4 KB");
    return false;
}

static bool keep_piece(struct exchange *exchange, const void *piece, size_t size, struct error *err)
{
    if (!exchange->takes_upload) {
        buffer_add(&exchange->body, piece, size);
        return !exchange->body.failed || error_no_memory(err);
    }
    if (exchange->upload_fd < 0 && (exchange->upload_fd = spool_open(err)) < 0)
        return false;
    return write_all(exchange->upload_fd, piece, size) ||
           error_errno(err, "cannot write the file to the server's temporary folder");
}

void exchange_receive(struct exchange *exchange, const void *piece, size_t size)
{
    struct error err;
    exchange->received += size;
    if (!exchange->reply.status && exchange_allows_body(exchange, exchange->received) &&
        !keep_piece(exchange, piece, size, &err))
        reply_error(exchange, exchange->takes_upload ? 507 : 500, err.text);
    if (exchange->reply.status)
        close_fd(&exchange->upload_fd);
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

struct sink *reply_begin_spooled(struct exchange *exchange, const char *media_type, bool packed,
                                 struct error *err)
{
    reset_reply(exchange, 200, media_type);
    int fd = spool_open(err);
    if (fd < 0)
        return NULL;
    exchange->reply.spool_fd = fd;
    exchange->sink = sink_to_fd(fd);
    return encode_if(exchange, !packed);
}

void reply_header(struct exchange *exchange, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(exchange->reply.header_value, sizeof exchange->reply.header_value, format, args);
    va_end(args);
    exchange->reply.header_name = name;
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
        reset_reply(exchange, status, MEDIA_JSON); /* the status alone must do */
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
