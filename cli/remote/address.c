#include "cli/remote/address.h"

#include "cli/remote/libcurl.h"
#include "core/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <string.h>

/* libcurl both parses the URL and connects to it, so the two steps cannot disagree about the
 * host. */
struct parts {
    const struct libcurl *curl;
    CURLU *url;
    char *scheme, *user, *host, *port, *path, *query, *fragment; /* Returns NULL if absent */
};

static void parts_free(struct parts *p)
{
    char *texts[] = { p->scheme, p->user, p->host, p->port, p->path, p->query, p->fragment };
    for (size_t i = 0; p->url && i < COUNT_OF(texts); i++)
        p->curl->free(texts[i]);
    if (p->url)
        p->curl->url_cleanup(p->url);
}

static char *part(const struct parts *p, CURLUPart which, unsigned flags)
{
    char *text = NULL;
    return p->curl->url_get(p->url, which, &text, flags) == CURLUE_OK ? text : NULL;
}

static bool split_url(struct parts *p, const char *url)
{
    if (p->curl->url_set(p->url, CURLUPART_URL, url, 0) != CURLUE_OK)
        return false;
    p->scheme = part(p, CURLUPART_SCHEME, 0);
    p->user = part(p, CURLUPART_USER, 0);
    p->host = part(p, CURLUPART_HOST, 0);
    p->port = part(p, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    p->path = part(p, CURLUPART_PATH, 0);
    p->query = part(p, CURLUPART_QUERY, 0);
    p->fragment = part(p, CURLUPART_FRAGMENT, 0);
    for (char *at = p->host; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return p->scheme && p->host && p->path;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    const char *last_label = strrchr(host, '.');
    return strcmp(last_label ? last_label + 1 : host, "localhost") == 0 ||
           strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

/* Sets the kind and key, and returns the length of the prefix. The last match wins, because a
 * prefix may contain anything. */
static size_t find_profile(struct address *address, const char *path)
{
    static const struct {
        const char *start;
        enum address_kind kind;
        bool goes_on;
    } forms[] = {
        { "/api/v1/profiles/", ADDRESS_PROFILE, true },
        { "/p/", ADDRESS_PROFILE, false },
        { "/s/", ADDRESS_SHARE, true },
    };
    size_t end = strlen(path);
    for (size_t at = end; at-- > 0;)
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            if (strncmp(path + at, forms[i].start, strlen(forms[i].start)) != 0)
                continue;
            const char *key = path + at + strlen(forms[i].start);
            size_t length = strspn(key, URL_KEY_CHARACTERS);
            bool ends =
                !key[length] || (key[length] == '/' && (forms[i].goes_on || !key[length + 1]));
            if (!ends || length < MIN_KEY_IN_URL || length > MAX_KEY_IN_URL)
                continue;
            address->kind = forms[i].kind;
            memcpy(address->key, key, length);
            return at;
        }
    while (end && path[end - 1] == '/')
        end--;
    return end;
}

static bool take_token(struct address *address, const struct parts *p, struct error *err)
{
    char *rest = p->fragment;
    while (rest) {
        const char *escaped = after_prefix(strsep(&rest, "&"), "token=");
        if (!escaped)
            continue;
        char *token = p->curl->easy_unescape(NULL, escaped, 0, NULL);
        if (!token)
            return error_no_memory(err);
        bool fits =
            snprintf(address->token, sizeof address->token, "%s", token) <= MAX_CLIENT_TOKEN;
        p->curl->free(token);
        return fits || error_set(err, EINVAL, "the token in the URL is longer than %d characters",
                                 MAX_CLIENT_TOKEN);
    }
    return true;
}

bool address_parse(struct address *address, const char *url, struct error *err)
{
    *address = (struct address){ .is_secure = strncasecmp(url, "https://", 8) == 0 };
    if (!address->is_secure && strncasecmp(url, "http://", 7) != 0)
        return error_set(err, EINVAL, "a URL must begin with https:// or http://");
    SCOPED(parts_free) struct parts p = { libcurl_load(err) };
    if (!p.curl)
        return false;
    p.url = p.curl->url();
    if (!p.url)
        return error_no_memory(err);
    if (!split_url(&p, url))
        return error_set(err, EINVAL, "the URL is malformed; copy it again, and put it in quotes");
    if (p.user)
        return error_set(
            err, EINVAL,
            "the URL must hold no user name or password; hearth signs in with a token");
    size_t prefix = find_profile(address, p.path);
    if (snprintf(address->base, MAX_BASE, "%s://%s%s%s%.*s", p.scheme, p.host, p.port ? ":" : "",
                 p.port ? p.port : "", (int)prefix, p.path) >= MAX_BASE)
        return error_set(err, EINVAL, "the URL's host and path take at most %d bytes", MAX_BASE);
    address->is_loopback = is_loopback(p.host);
    address->is_folder = p.path[prefix] == '/';
    address->has_query = p.query && p.query[0];
    return take_token(address, &p, err);
}
