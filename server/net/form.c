#include "server/net/form.h"

#include <errno.h>
#include <microhttpd.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 32 << 10 };

bool request_has_form(struct MHD_Connection *connection)
{
    static const char form[] = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
    const char *type = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Type");
    return type && strncasecmp(type, form, strlen(form)) == 0;
}

struct reading {
    form_fn *take;
    void *context;
    struct error *err;
    bool failed;
};

static enum MHD_Result on_piece(void *context, enum MHD_ValueKind kind, const char *name,
                                const char *file_name, const char *type, const char *encoding,
                                const char *bytes, uint64_t offset, size_t size)
{
    (void)kind, (void)file_name, (void)type, (void)encoding;
    struct reading *reading = context;
    struct form_piece piece = {
        .name = name ? name : "", .bytes = bytes, .size = size, .offset = offset
    };
    reading->failed = reading->failed || !reading->take(reading->context, &piece, reading->err);
    return reading->failed ? MHD_NO : MHD_YES;
}

bool form_read(struct MHD_Connection *connection, int body_fd, form_fn *take, void *context,
               struct error *err)
{
    struct reading reading = { take, context, err };
    struct MHD_PostProcessor *parser =
        MHD_create_post_processor(connection, PIECE_BYTES, on_piece, &reading);
    if (!parser)
        return error_set(err, EINVAL, "the form's Content-Type must name its boundary");
    char bytes[PIECE_BYTES];
    bool is_valid = true;
    for (off_t at = 0; is_valid;) {
        ssize_t size = pread(body_fd, bytes, sizeof bytes, at);
        if (size < 0)
            reading.failed = !error_errno(err, "cannot read the upload");
        if (size <= 0)
            break;
        is_valid = MHD_post_process(parser, bytes, (size_t)size) == MHD_YES;
        at += size;
    }
    bool is_whole = MHD_destroy_post_processor(parser) == MHD_YES;
    if (reading.failed)
        return false;
    return (is_valid && is_whole) ||
           error_set(err, EINVAL, "the form is cut short or damaged; send it again");
}
