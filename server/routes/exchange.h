/* One request and its reply, independent of the HTTP library. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/select/params.h"
#include "server/routes/site.h"

enum { MAX_CAPTURES = 2, MAX_HEADERS = 8, MAX_CAPTURE = 255, MAX_BODY = 65536 };

struct MHD_Connection;
struct route;

struct reply {
    unsigned status;
    const char *media_type;
    bool gzip_encoded;
    struct buffer body;
    int body_fd;                /* unless negative, an unnamed file that holds the body instead */
    uint64_t written, reserved; /* `reserved` counts against the download space */
    bool exceeds_space;
    struct {
        const char *name;
        char value[MAX_CAPTURE + 64];
    } headers[MAX_HEADERS];
    size_t header_count;
    struct error failure; /* the text of reply_error, for the access log */
};

/* Start from exchange_new. */
struct exchange {
    struct site *site;
    const char *client;                /* its address, or the one that a proxy forwarded */
    int socket;                        /* only to see whether the client is still there */
    struct MHD_Connection *connection; /* only for form_read */
    const char *method, *path;         /* the path is without the public URL's prefix */
    const char *host, *authorization, *origin, *fetch_site; /* headers, or NULL */
    char user[MAX_TOKEN_NAME + 1]; /* who was authenticated, for the access log; never a secret */
    bool accepts_gzip;
    struct params params;
    struct buffer body;
    bool takes_upload;           /* the body goes to upload_fd instead */
    bool upload_is_in_memory;    /* for as long as it is small */
    int upload_fd;               /* a temporary file; negative while the body is empty */
    uint64_t received, reserved; /* `reserved` counts against the upload space */

    const struct route *route;
    struct token token; /* of a route that needs one; the owner's has no name */
    struct share share; /* for a share link; otherwise its ID is empty */
    bool is_swapped;    /* the link was opened at its base, so `share` has the two exchanged */
    char captures[MAX_CAPTURES][MAX_CAPTURE + 1]; /* what the route's wildcards matched */
    struct reply reply;
    struct sink sink;
};

struct exchange *exchange_new(struct site *site); /* Returns NULL if memory runs out */
void exchange_free(struct exchange *exchange);    /* accepts NULL */

/* Returns false, and sets an error reply, if the route does not accept a body of this size. */
bool exchange_allows_body(struct exchange *exchange, uint64_t size);
/* Adds to the body. A failure becomes the reply, and the rest of the body is dropped. */
void exchange_receive(struct exchange *exchange, const void *piece, size_t size);
/* Closes the uploaded file, and releases its part of the upload space. */
void exchange_drop_upload(struct exchange *exchange);
/* Opens a temporary file where the upload is, in memory or on disk. Returns -1 on failure. */
int exchange_temp_file(const struct exchange *exchange, struct error *err);
/* Fails with EBUSY if the client disconnects first. */
bool exchange_wait_for_slot(struct exchange *exchange, struct work_slot *slot,
                            enum work_queue queue, struct error *err) MUST_CHECK;

#define MEDIA_JSON "application/json"

/* Begins a reply with status 200, to be written to the sink and ended with reply_finish. */
struct sink *reply_begin(struct exchange *exchange, const char *media_type);
/* The same for a body that the caller compresses itself, if the reply is `gzip_encoded`. It needs
 * no finishing. */
struct buffer *reply_begin_encoded(struct exchange *exchange, const char *media_type);
bool reply_finish(struct exchange *exchange, struct error *err) MUST_CHECK;
/* Begins a reply that is a JSON object, to be ended with reply_end_object. */
struct json_writer reply_begin_object(struct exchange *exchange);
/* The same with status 201, and the `id` and `url` of a new profile. */
struct json_writer reply_begin_created(struct exchange *exchange, struct short_id id);
/* Ends the reply's outermost JSON object, and finishes. */
bool reply_end_object(struct exchange *exchange, struct json_writer *json, struct error *err)
    MUST_CHECK;
bool reply_no_content(struct exchange *exchange); /* returns true */
/* The same as reply_begin, for a body that may be larger than memory, which goes to a temporary
 * file. The caller finishes the sink. `packed` says that what will be written is compressed
 * already. */
struct sink *reply_begin_in_file(struct exchange *exchange, const char *media_type, bool packed,
                                 struct error *err);
/* Counts `body_fd`, a temporary file that was written otherwise, against the download space. */
bool reply_count_file(struct exchange *exchange, struct error *err) MUST_CHECK;
/* Sets a header, instead of any of that name, even one that every reply has. Beginning a reply
 * drops those set before. */
void reply_header(struct exchange *exchange, const char *name, const char *format, ...)
    PRINTF_LIKE(3);
/* Replaces whatever was begun with {"error": text}. A 503 says when to retry. */
void reply_error(struct exchange *exchange, unsigned status, const char *text);
/* Replaces a reply that has `exceeds_space` set with an error. */
void reply_no_space(struct exchange *exchange);

/* Whether the value of an Accept-Encoding header, or NULL, allows gzip. */
bool accepts_gzip(const char *accept_encoding);
