#include "server/routes.h"

#include "server/handlers.h"

#include <errno.h>

struct route {
    const char *method;
    const char *pattern; /* {name} matches one segment, and {...} the rest of the path */
    enum privilege needs;
    handler *answer;
};

static const struct route routes[] = {
    { "GET", "/", PRIVILEGE_NONE, get_page },
    { "GET", "/p/{id}/", PRIVILEGE_NONE, get_page },
    { "GET", "/p/{id}", PRIVILEGE_NONE, get_page_without_slash },
    { "GET", "/static/{...}", PRIVILEGE_NONE, get_static_file },
    { "GET", "/p/{id}/static/{...}", PRIVILEGE_NONE, get_static_file_of_profile },
    { "POST", "/api/v1/login", PRIVILEGE_NONE, post_login },
    { "GET", "/api/v1/profiles", PRIVILEGE_READ, get_profiles },
    { "POST", "/api/v1/profiles", PRIVILEGE_OWNER, post_profile },
    { "GET", "/api/v1/profiles/{id}", PRIVILEGE_READ, get_summary },
    { "DELETE", "/api/v1/profiles/{id}", PRIVILEGE_OWNER, delete_profile },
    { "POST", "/api/v1/profiles/{id}/stop", PRIVILEGE_OWNER, post_stop },
    { "GET", "/api/v1/profiles/{id}/{view}", PRIVILEGE_READ, get_view },
    { "GET", "/api/v1/profiles/{id}/export/{format}", PRIVILEGE_READ, get_export },
};

static bool match(const char *pattern, struct exchange *exchange)
{
    const char *path = exchange->path;
    for (size_t captured = 0; *pattern; pattern++) {
        if (*pattern != '{') {
            if (*pattern != *path++)
                return false;
            continue;
        }
        size_t length = strcspn(path, pattern[1] == '.' ? "" : "/");
        if (length == 0 || length > LONGEST_CAPTURE)
            return false;
        *(char *)mempcpy(exchange->captures[captured++], path, length) = '\0';
        path += length;
        pattern += strcspn(pattern, "}");
    }
    return *path == '\0';
}

static void refuse_credentials(struct exchange *exchange, const char *text)
{
    reply_error(exchange, 401, text);
    reply_header(exchange, "WWW-Authenticate", "Bearer");
}

static bool find_route(struct exchange *exchange)
{
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method;
    SCOPED(buffer_free) struct buffer allowed = { 0 };
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!match(route->pattern, exchange))
            continue;
        if (strcmp(route->method, method) == 0) {
            exchange->route = route;
            exchange->takes_upload = route->answer == post_profile;
            return true;
        }
        buffer_printf(&allowed, "%s%s%s", allowed.size ? ", " : "", route->method,
                      strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    struct error why;
    if (allowed.size) {
        error_set(&why, 0, "this path takes %s, not %.20s", buffer_text(&allowed),
                  exchange->method);
        reply_error(exchange, 405, why.text);
        reply_header(exchange, "Allow", "%s", buffer_text(&allowed));
    } else {
        reply_error(exchange, 404, "there is no such path; profiles are under /api/v1/profiles");
    }
    return false;
}

bool route_admit(struct exchange *exchange)
{
    const struct site *site = exchange->site;
    if (!access_allows_host(&site->listener, exchange->host)) {
        reply_error(exchange, 403,
                    "this server does not answer to that host name; use localhost or its address");
        return false;
    }
    if (!find_route(exchange))
        return false;
    if (access_privilege(site->access, exchange->authorization) >= exchange->route->needs)
        return true;
    refuse_credentials(exchange, exchange->authorization
                                     ? "the token is wrong; use the URL that hearth printed when "
                                       "this server started"
                                     : "this needs the header `Authorization: Bearer TOKEN`; the "
                                       "token is in the URL that hearth printed");
    return false;
}

static unsigned status_for(int code)
{
    static const unsigned statuses[][2] = {
        { EINVAL, 400 },
        { ENOENT, 404 },
        { EALREADY, 409 },
        { ERANGE, 422 },
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i][0] == (unsigned)code)
            return statuses[i][1];
    return 500;
}

void route_answer(struct exchange *exchange)
{
    struct error err = { 0 };
    if (exchange->route->answer(exchange, &err))
        return;
    if (err.code == EACCES)
        refuse_credentials(exchange, err.text);
    else
        reply_error(exchange, status_for(err.code), err.text);
}
