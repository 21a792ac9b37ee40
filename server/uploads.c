/* The routes that add a profile and remove one. */
#include "core/base/json_writer.h"
#include "server/handlers.h"

#include <errno.h>

enum { LONGEST_NAME = 255 };

static bool reply_created(struct exchange *exchange, struct profile_id id, struct error *err)
{
    const struct listener *listener = &exchange->site->listener;
    SCOPED(buffer_free) struct buffer url = { 0 };
    if (exchange->host)
        buffer_printf(&url, "http://%s/p/%s/", exchange->host, id.text);
    else
        buffer_printf(&url, "http://%s:%u/p/%s/", listener->host, listener->port, id.text);
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    exchange->reply.status = 201;
    reply_header(exchange, "Location", "profiles/%s", id.text);
    jw_object(&json, NULL);
    jw_string(&json, "id", id.text);
    jw_string(&json, "url", buffer_text(&url));
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    return reply_finish(exchange, err);
}

bool post_profile(struct exchange *exchange, struct error *err)
{
    struct site *site = exchange->site;
    const char *name = params_text(&exchange->params, "name", "upload");
    if (!params_refuse_rest(&exchange->params, err))
        return false;
    if (strlen(name) > LONGEST_NAME)
        return error_set(err, EINVAL, "name takes at most %d bytes", LONGEST_NAME);
    if (exchange->upload_fd < 0)
        return error_set(err, EINVAL, "the file is empty; send a profile as the request's body");
    SCOPED(close_fd) int converted = convert_upload(&site->converter, exchange->upload_fd, err);
    close_fd(&exchange->upload_fd);
    struct profile_id id;
    return converted >= 0 && catalogue_add_upload(&site->catalogue, name, converted, &id, err) &&
           reply_created(exchange, id, err);
}

bool delete_profile(struct exchange *exchange, struct error *err)
{
    if (!params_refuse_rest(&exchange->params, err) ||
        !catalogue_remove(&exchange->site->catalogue, exchange->captures[0], err))
        return false;
    exchange->accepts_gzip = false;
    reply_begin(exchange, MEDIA_JSON);
    exchange->reply.status = 204;
    return true;
}
