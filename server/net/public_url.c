#include "server/net/public_url.h"

#include "core/query/select/params.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define UNRESERVED "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

/* Returns what follows HOST or HOST:PORT, or NULL. The port is 0 if there is none. */
static const char *skip_authority(const char *text, size_t *host_length, uint32_t *port)
{
    bool bracketed = text[0] == '[';
    size_t length = strspn(text + bracketed, bracketed ? "0123456789abcdefABCDEF:." : UNRESERVED);
    if (!length || length > 255 || (bracketed && text[length + 1] != ']'))
        return NULL;
    *host_length = bracketed ? length + 2 : length;
    *port = 0;
    const char *rest = text + *host_length;
    if (*rest != ':')
        return rest;
    rest++;
    return parse_u32(&rest, port) && *port && *port <= UINT16_MAX ? rest : NULL;
}

bool is_authority(const char *text)
{
    size_t host_length;
    uint32_t port;
    const char *rest = skip_authority(text, &host_length, &port);
    return rest && !*rest && rest - text <= MAX_AUTHORITY;
}

static bool begins_with_folder(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool parse_prefix(struct public_url *url, const char *path, struct error *err)
{
    /* With one of these prefixes, the server could not detect whether the proxy had removed it. */
    static const char *const taken[] = { "/api", "/p", "/s", "/static", "/healthz", "/metrics" };
    size_t length = strlen(path);
    if (length > MAX_PREFIX || path[strspn(path, UNRESERVED "/")] || strstr(path, "//") ||
        strstr(path, "/."))
        return error_set(err, EINVAL,
                         "the path of --public-url must be plain folder names, as in /hearth/, "
                         "not '%.300s'",
                         path);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (begins_with_folder(path, taken[i]))
            return error_set(err, EINVAL,
                             "the path of --public-url begins with %s, which is one of the "
                             "server's own; choose another, as in /hearth/",
                             taken[i]);
    memcpy(url->prefix, path, length - (length && path[length - 1] == '/'));
    return true;
}

bool public_url_parse(struct public_url *url, const char *text, struct error *err)
{
    *url = (struct public_url){ 0 };
    bool secure = strncasecmp(text, "https://", strlen("https://")) == 0;
    const char *scheme = secure ? "https://" : "http://", *path = NULL;
    size_t host_length = 0;
    uint32_t port = 0;
    if (strncasecmp(text, scheme, strlen(scheme)) == 0)
        path = skip_authority(text + strlen(scheme), &host_length, &port);
    if (!path || (*path && *path != '/'))
        return error_set(err, EINVAL,
                         "--public-url takes the address that people open, as in "
                         "https://example.org/hearth/, not '%.300s'",
                         text);
    for (size_t i = 0; i < host_length; i++)
        url->host[i] = (char)tolower((unsigned char)text[strlen(scheme) + i]);
    if (port && port != (secure ? 443 : 80))
        snprintf(url->origin, sizeof url->origin, "%s%s:%hu", scheme, url->host, (uint16_t)port);
    else
        snprintf(url->origin, sizeof url->origin, "%s%s", scheme, url->host);
    return parse_prefix(url, path, err);
}

const char *public_url_strip(const struct public_url *url, const char *path)
{
    return begins_with_folder(path, url->prefix) ? path + strlen(url->prefix) : path;
}
