#include "server/routes/exchange.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "server/store/outage.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct exchange *exchange_new(struct site *site)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (exchange) {
        exchange->site = site;
        exchange->reply.body_fd = exchange->upload_fd = exchange->socket = -1;
    }
    return exchange;
}

bool exchange_wait_for_slot(struct exchange *exchange, struct work_slot *slot,
                            enum work_queue queue, struct error *err)
{
    return slot_acquire(slot, &exchange->site->queues, queue, exchange->socket) ||
           error_set(err, EBUSY, "the client disconnected while its %s was queued",
                     exchange->takes_upload ? "upload" : "request");
}

/* The start of each reply is not counted, so that pages, ordinary views and errors still work when
 * the download space is full. */
enum { UNCOUNTED_BYTES = 1 << 20 };

static struct space *link_space(struct exchange *exchange)
{
    return exchange->share.id.text[0] ? &exchange->site->downloads.of_links : NULL;
}

static uint64_t counted(uint64_t size)
{
    return size > UNCOUNTED_BYTES ? size - UNCOUNTED_BYTES : 0;
}

static bool download_reserve(struct exchange *exchange, uint64_t bytes)
{
    struct space *of_links = link_space(exchange);
    if (of_links && !space_reserve(of_links, bytes))
        return false;
    if (space_reserve(&exchange->site->downloads.all, bytes))
        return true;
    if (of_links)
        space_release(of_links, bytes);
    return false;
}

/* The sink's `may_deliver`. */
static bool download_grow(void *context, size_t size)
{
    struct exchange *exchange = context;
    struct reply *reply = &exchange->reply;
    uint64_t more = counted(reply->written + size) - reply->reserved;
    reply->written += size;
    if (!more || download_reserve(exchange, more)) {
        reply->reserved += more;
        return true;
    }
    reply->exceeds_space = true;
    return false;
}

static void download_release(struct exchange *exchange)
{
    uint64_t bytes = exchange->reply.reserved;
    if (!bytes)
        return;
    if (link_space(exchange))
        space_release(link_space(exchange), bytes);
    space_release(&exchange->site->downloads.all, bytes);
    exchange->reply.reserved = 0;
}

static bool check_upload_size(struct exchange *exchange, uint64_t size)
{
    uint64_t max_bytes = exchange->site->uploads.max_bytes;
    if (size <= max_bytes)
        return true;
    struct error why;
    error_set(&why, 0,
              "the file is larger than the %s that an upload may be; gzip it, convert it first "
              "as `hearth push` does, or raise the server's --max-upload",
              size_text(max_bytes).text);
    reply_error(exchange, 413, why.text);
    return false;
}

static bool refuse_for_upload_space(struct exchange *exchange)
{
    reply_error(exchange, 503, "the upload space is full with other uploads; try again shortly");
    return false;
}

/* Reserves disk space for what has arrived, until the exchange ends. */
static bool upload_reserve(struct exchange *exchange, uint64_t size)
{
    if (!check_upload_size(exchange, size))
        return false;
    if (!space_reserve(&exchange->site->uploads.all, size - exchange->reserved))
        return refuse_for_upload_space(exchange);
    exchange->reserved = size;
    return true;
}

void exchange_drop_upload(struct exchange *exchange)
{
    close_fd(&exchange->upload_fd);
    space_release(&exchange->site->uploads.all, exchange->reserved);
    exchange->reserved = 0;
}

/* The size in the headers must fit now, but reserves nothing: a client could declare all the space
 * and then take days to send it. */
static bool upload_admit(struct exchange *exchange, uint64_t size)
{
    const struct space *space = &exchange->site->uploads.all;
    struct error why;
    if (!check_upload_size(exchange, size))
        return false;
    if (size > space->limit_bytes - space->used_bytes)
        return refuse_for_upload_space(exchange);
    if (store_check_quota(exchange->site->catalogue.store, size, &why))
        return true;
    unsigned status = why.code == EBUSY ? 503 : 500;
    reply_error(exchange, why.code == EDQUOT ? 507 : status, why.text);
    return false;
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
    close_fd(&exchange->reply.body_fd);
    download_release(exchange);
    exchange->reply = (struct reply){ status, media_type, .body_fd = -1 };
    use_sink(exchange, sink_to_memory(&exchange->reply.body));
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    reset_reply(exchange, 0, NULL);
    params_free(&exchange->params);
    buffer_free(&exchange->body);
    exchange_drop_upload(exchange);
    free(exchange);
}

bool exchange_allows_body(struct exchange *exchange, uint64_t size)
{
    if (exchange->takes_upload)
        return exchange->received ? upload_reserve(exchange, size) : upload_admit(exchange, size);
    if (size > MAX_BODY)
        reply_error(exchange, 413,
                    "the request's body is too large; this route takes no more than 64 KiB");
    return size <= MAX_BODY;
}

/* Making and deleting a file on disk takes longer than all else that a small upload needs. */
int exchange_temp_file(const struct exchange *exchange, struct error *err)
{
    if (!exchange->upload_is_in_memory)
        return store_temp_file(exchange->site->catalogue.store, err);
    int fd = memfd_create("upload", MFD_CLOEXEC);
    if (fd < 0)
        error_errno(err, "cannot create a temporary file");
    return fd;
}

static bool choose_upload_file(struct exchange *exchange, struct error *err)
{
    enum { LARGEST_IN_MEMORY = 256 << 10 };
    SCOPED(close_fd) int memory = -1;
    SCOPED(buffer_free) struct buffer start = { 0 };
    if (exchange->upload_is_in_memory && exchange->received > LARGEST_IN_MEMORY) {
        exchange->upload_is_in_memory = false;
        memory = take_fd(&exchange->upload_fd);
    }
    if (exchange->upload_fd < 0)
        exchange->upload_fd = exchange_temp_file(exchange, err);
    if (exchange->upload_fd < 0 || memory < 0)
        return exchange->upload_fd >= 0;
    return (lseek(memory, 0, SEEK_SET) == 0 && read_all(memory, &start) &&
            write_all(exchange->upload_fd, start.data, start.size)) ||
           error_errno(err, "the server cannot write the file to its disk");
}

static bool keep_piece(struct exchange *exchange, const void *piece, size_t size, struct error *err)
{
    if (!exchange->takes_upload) {
        buffer_add(&exchange->body, piece, size);
        return !exchange->body.failed || error_no_memory(err);
    }
    if (!choose_upload_file(exchange, err))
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
        exchange_drop_upload(exchange);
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

struct json_writer reply_begin_object(struct exchange *exchange)
{
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    jw_object(&json, NULL);
    return json;
}

struct json_writer reply_begin_created(struct exchange *exchange, struct short_id id)
{
    struct base_url base = site_base_url(exchange->site, exchange->host);
    char url[sizeof base.text + sizeof "p//" + sizeof id.text];
    snprintf(url, sizeof url, "%sp/%s/", base.text, id.text);
    struct json_writer json = reply_begin_object(exchange);
    exchange->reply.status = 201;
    reply_header(exchange, "Location", "profiles/%s", id.text);
    jw_string(&json, "id", id.text);
    jw_string(&json, "url", url);
    return json;
}

struct buffer *reply_begin_encoded(struct exchange *exchange, const char *media_type)
{
    reset_reply(exchange, 200, media_type);
    exchange->reply.gzip_encoded = exchange->accepts_gzip;
    return &exchange->reply.body;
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

struct sink *reply_begin_in_file(struct exchange *exchange, const char *media_type, bool packed,
                                 struct error *err)
{
    reset_reply(exchange, 200, media_type);
    int fd = temp_file_open(TEMP_ON_DISK_OR_IN_MEMORY);
    if (fd < 0) {
        error_errno(err, "cannot create a temporary file");
        return NULL;
    }
    exchange->reply.body_fd = fd;
    use_sink(exchange, sink_to_fd(fd));
    return encode_if(exchange, !packed);
}

bool reply_count_file(struct exchange *exchange, struct error *err)
{
    struct stat file;
    if (fstat(exchange->reply.body_fd, &file) != 0)
        return error_errno(err, "cannot read the file");
    return download_grow(exchange, (size_t)file.st_size) ||
           error_set(err, ENOSPC, "the download space is full");
}

void reply_header(struct exchange *exchange, const char *name, const char *format, ...)
{
    struct reply *reply = &exchange->reply;
    size_t at = 0;
    while (at < reply->header_count && strcasecmp(reply->headers[at].name, name) != 0)
        at++;
    if (at == MAX_HEADERS)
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
    error_set(&exchange->reply.failure, 0, "%s", text);
    struct error shown = exchange->reply.failure;
    /* The cause of an outage names the store's hosts, so strangers get less than the log. */
    if (status >= 500 && exchange->token.privilege == PRIVILEGE_NONE)
        shown.text[length_without_detail(shown.text)] = '\0';
    jw_string(&json, "error", shown.text);
    if (status == 503)
        reply_header(exchange, "Retry-After", "5");
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    struct error err;
    if (!reply_finish(exchange, &err))
        reset_reply(exchange, 500, MEDIA_JSON); /* it is sent with a constant body */
}

void reply_no_space(struct exchange *exchange)
{
    const struct download_space *space = &exchange->site->downloads;
    bool is_link = exchange->share.id.text[0];
    uint64_t capacity = is_link ? space->of_links.limit_bytes : space->all.limit_bytes;
    if (counted(exchange->reply.written) <= capacity) {
        reply_error(exchange, 503,
                    "the download space is full with other downloads; try again shortly");
        return;
    }
    struct error why;
    error_set(&why, 0,
              "the reply is larger than the %s that the server has for %s; select less, export it "
              "yourself after `hearth pull`, or raise the server's --download-space",
              size_text(capacity).text, is_link ? "share links" : "downloads");
    reply_error(exchange, 507, why.text);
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
