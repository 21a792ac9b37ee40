/* The viewer's files. They hold nothing of any profile, so they need no token. */
#include "server/base/gunzip.h"
#include "server/routes/handlers.h"
#include "server/routes/links.h"
#include "web/files.h"

#include <errno.h>
#include <stdio.h>

static const char *media_type_of(const char *path)
{
    static const struct {
        const char *suffix, *media_type;
    } types[] = {
        { ".html", "text/html; charset=utf-8" },
        { ".js", "text/javascript; charset=utf-8" },
        { ".css", "text/css; charset=utf-8" },
        { ".map", MEDIA_JSON },
    };
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(types); i++)
        if (strcmp(suffix, types[i].suffix) == 0)
            return types[i].media_type;
    return "application/octet-stream";
}

static bool send_file(struct exchange *exchange, const char *path, struct error *err)
{
    const struct web_file *file = web_files;
    while (file->path && strcmp(file->path, path) != 0)
        file++;
    if (!file->path)
        return error_set(err, ENOENT, "the viewer has no such file");
    struct buffer *body = reply_begin_encoded(exchange, media_type_of(path));
    size_t size = (size_t)(file->end - file->start);
    if (!exchange->reply.gzip_encoded)
        return gunzip(file->start, size, file->plain_size, body) == 0 || error_no_memory(err);
    buffer_add(body, file->start, size);
    return !body->failed || error_no_memory(err);
}

bool get_page(struct exchange *exchange, struct error *err)
{
    return send_file(exchange, "index.html", err);
}

bool get_profile_page(struct exchange *exchange, struct error *err)
{
    return send_file(exchange, "profile.html", err);
}

/* The page's relative URLs need the slash. The redirect is relative too, for a proxy's sake. */
bool get_page_without_slash(struct exchange *exchange, struct error *err)
{
    const char *id = exchange->captures[0];
    if (id[strspn(id, "0123456789abcdefghijklmnopqrstuvwxyz")])
        return error_set(err, ENOENT, "that is not a profile's ID; the list is at /");
    reply_begin(exchange, media_type_of("index.html"));
    exchange->reply.status = 308;
    reply_header(exchange, "Location", "%s/", id);
    return reply_finish(exchange, err);
}

/* A dead link gets the page too, which then says what happened. */
bool get_link_page(struct exchange *exchange, struct error *err)
{
    bool is_valid = link_find(exchange, err);
    if ((!is_valid && err->code != ENOENT) || !get_page(exchange, err))
        return false;
    exchange->reply.status = is_valid ? 200 : 404;
    return true;
}

/* A script adds the slash, since a redirect would put the secret in a header that proxies log. */
bool get_link_without_slash(struct exchange *exchange, struct error *err)
{
    return send_file(exchange, "add_slash.html", err);
}

/* It is the same for any link, so that a page can go on to read why a dead one failed. */
bool options_export(struct exchange *exchange, struct error *err)
{
    (void)err;
    reply_no_content(exchange);
    reply_header(exchange, "Access-Control-Allow-Methods", "GET, HEAD");
    reply_header(exchange, "Access-Control-Allow-Headers", "*");
    reply_header(exchange, "Access-Control-Allow-Private-Network", "true");
    return true;
}

/* The name has a hash of the content, so a copy never becomes stale. */
static bool send_static_file(struct exchange *exchange, const char *name, const char *audience,
                             struct error *err)
{
    char path[sizeof "static/" + MAX_CAPTURE];
    snprintf(path, sizeof path, "static/%s", name);
    if (!send_file(exchange, path, err))
        return false;
    reply_header(exchange, "Cache-Control", "%s, max-age=31536000, immutable", audience);
    return true;
}

bool get_static_file(struct exchange *exchange, struct error *err)
{
    return send_static_file(exchange, exchange->captures[0], "public", err);
}

/* A link's page asks for nothing outside the link, so a proxy may let only /s/ through. The secret
 * in this URL must stay out of the proxy's cache. */
bool get_static_file_of_link(struct exchange *exchange, struct error *err)
{
    return send_static_file(exchange, exchange->captures[1], "private", err);
}
