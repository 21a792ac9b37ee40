#include "server/routes/routes.h"

#include "core/base/oom.h"
#include "server/access/basic_auth.h"
#include "server/access/origins.h"
#include "server/routes/handlers.h"
#include "server/routes/links.h"

#include <errno.h>
#include <stdio.h>

enum route_trait {
    PAGE = 1,       /* its query is the viewer's own state */
    ONLY_OWN = 2,   /* a write token must have added the profile */
    BY_LINK = 4,    /* the path's secret must belong to a valid share link; tokens are ignored */
    ANY_ORIGIN = 8, /* other sites may read it */
    UPLOAD = 16,    /* its body is a file of any size */
    FREQUENT = 32,  /* such a file is usually small, and many come each second */
    BASIC = 64, /* its token may be a password, which a browser would send by itself elsewhere */
};

struct route { // NOLINT(clang-analyzer-optin.performance.Padding): rows read best in this order
    const char *method;
    const char *pattern; /* {name} matches one segment, and {...} the rest of the path */
    enum privilege needs;
    handler *answer;
    unsigned traits;
};

/* The first that matches wins. Each needs a row in tests/cli/access.test.js. */
static const struct route routes[] = {
    { "GET", "/", PRIVILEGE_NONE, get_page, PAGE },
    { "GET", "/explore", PRIVILEGE_NONE, get_page, PAGE },
    { "GET", "/p/{id}/", PRIVILEGE_NONE, get_profile_page, PAGE },
    { "GET", "/p/{id}", PRIVILEGE_NONE, get_page_without_slash, PAGE },
    { "GET", "/static/{...}", PRIVILEGE_NONE, get_static_file, PAGE },
    { "GET", "/healthz", PRIVILEGE_NONE, get_health },
    { "GET", "/metrics", PRIVILEGE_ADMIN, get_metrics },
    { "POST", "/api/v1/login", PRIVILEGE_NONE, post_login },
    { "GET", "/api/v1/session", PRIVILEGE_READ, get_session },
    { "GET", "/api/v1/profiles", PRIVILEGE_READ, get_profiles },
    { "POST", "/api/v1/profiles", PRIVILEGE_WRITE, post_profile, UPLOAD },
    { "GET", "/api/v1/profiles/{id}", PRIVILEGE_READ, get_summary },
    { "PATCH", "/api/v1/profiles/{id}", PRIVILEGE_WRITE, patch_profile, ONLY_OWN },
    { "DELETE", "/api/v1/profiles/{id}", PRIVILEGE_WRITE, delete_profile, ONLY_OWN },
    { "POST", "/api/v1/profiles/{id}/stop", PRIVILEGE_ADMIN, post_stop },
    { "GET", "/api/v1/profiles/{id}/shares", PRIVILEGE_WRITE, get_shares_of_profile },
    { "POST", "/api/v1/profiles/{id}/shares", PRIVILEGE_WRITE, post_share },
    { "GET", "/api/v1/profiles/{id}/file", PRIVILEGE_READ, get_file },
    { "GET", "/api/v1/profiles/{id}/{view}", PRIVILEGE_READ, get_view },
    { "GET", "/api/v1/profiles/{id}/export/{format}", PRIVILEGE_READ, get_export },
    { "GET", "/api/v1/diff", PRIVILEGE_READ, get_diff },
    { "GET", "/api/v1/diff/flame", PRIVILEGE_READ, get_diff_flame },
    { "GET", "/api/v1/diff/source", PRIVILEGE_READ, get_diff_source },
    { "POST", "/api/v1/segments", PRIVILEGE_WRITE, post_segment, UPLOAD | FREQUENT },
    { "POST", "/api/v1/merges", PRIVILEGE_READ, post_merge },
    { "GET", "/api/v1/history", PRIVILEGE_READ, get_history },
    { "GET", "/api/v1/history/series", PRIVILEGE_READ, get_history_series },
    { "GET", "/api/v1/history/labels", PRIVILEGE_READ, get_history_labels },
    { "POST", "/api/v1/history/roll-up", PRIVILEGE_ADMIN, post_roll_up },
    { "POST", "/ingest", PRIVILEGE_WRITE, post_ingest, UPLOAD | FREQUENT | BASIC },
    { "GET", "/api/v1/shares", PRIVILEGE_WRITE, get_shares },
    { "DELETE", "/api/v1/shares/{share}", PRIVILEGE_WRITE, delete_share },

    { "GET", "/s/{secret}/", PRIVILEGE_NONE, get_link_page, PAGE },
    { "GET", "/s/{secret}", PRIVILEGE_NONE, get_link_without_slash, PAGE },
    { "GET", "/s/{secret}/static/{...}", PRIVILEGE_NONE, get_static_file_of_link, PAGE },
    { "GET", "/s/{secret}/summary", PRIVILEGE_NONE, get_summary, BY_LINK },
    { "GET", "/s/{secret}/file", PRIVILEGE_NONE, get_file, BY_LINK },
    { "GET", "/s/{secret}/comparison", PRIVILEGE_NONE, get_diff, BY_LINK },
    { "GET", "/s/{secret}/comparison/flame", PRIVILEGE_NONE, get_diff_flame, BY_LINK },
    { "GET", "/s/{secret}/comparison/source", PRIVILEGE_NONE, get_diff_source, BY_LINK },
    { "GET", "/s/{secret}/{view}", PRIVILEGE_NONE, get_view, BY_LINK },
    { "GET", "/s/{secret}/export/{format}", PRIVILEGE_NONE, get_export, BY_LINK | ANY_ORIGIN },
    { "OPTIONS", "/s/{secret}/export/{format}", PRIVILEGE_NONE, options_export, ANY_ORIGIN },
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
        if (length == 0 || length > MAX_CAPTURE)
            return false;
        *(char *)mempcpy(exchange->captures[captured++], path, length) = '\0';
        path += length;
        pattern += strcspn(pattern, "}");
    }
    return *path == '\0';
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
            exchange->takes_upload = route->traits & UPLOAD;
            exchange->upload_is_in_memory = route->traits & FREQUENT;
            return true;
        }
        if (!strstr(buffer_text(&allowed), route->method))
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

static unsigned status_for(int code)
{
    static const unsigned statuses[][2] = {
        { EINVAL, 400 }, { EACCES, 401 }, { EPERM, 403 },  { ENOENT, 404 }, { EALREADY, 409 },
        { ERANGE, 422 }, { ENOSPC, 507 }, { EDQUOT, 507 }, { EFBIG, 413 },  { EBUSY, 503 },
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i][0] == (unsigned)code)
            return statuses[i][1];
    return 500;
}

static void refuse(struct exchange *exchange, const struct error *err)
{
    if (exchange->reply.exceeds_space)
        reply_no_space(exchange);
    else
        reply_error(exchange, status_for(err->code), err->text);
    if (exchange->reply.status == 401)
        reply_header(exchange, "WWW-Authenticate", "Bearer");
}

static void open_to_other_origins(struct exchange *exchange)
{
    if (!(exchange->route->traits & ANY_ORIGIN))
        return;
    reply_header(exchange, "Access-Control-Allow-Origin", "*");
    reply_header(exchange, "Access-Control-Expose-Headers", "Content-Disposition");
}

static bool check_link(struct exchange *exchange, struct error *err)
{
    if (!link_find(exchange, err))
        return false;
    snprintf(exchange->user, sizeof exchange->user, "(share %s)", exchange->share.id.text);
    return true;
}

static bool check_token(struct exchange *exchange, struct error *err)
{
    const struct route *route = exchange->route;
    struct store *store = exchange->site->catalogue.store;
    struct token *token = &exchange->token;
    SCOPED(buffer_free) struct buffer bearer = { 0 };
    const char *authorization = exchange->authorization;
    if (route->traits & BASIC)
        authorization = basic_as_bearer(authorization, &bearer);
    if (!access_find_token(exchange->site->access, store, authorization, token, err))
        return false;
    snprintf(exchange->user, sizeof exchange->user, "%s", token->name[0] ? token->name : "(owner)");
    if (token->privilege < route->needs)
        return error_set(err, EPERM, "this takes a token with the role %s, and %s has only %s",
                         privilege_names[route->needs], token->name,
                         privilege_names[token->privilege]);
    if (!(route->traits & ONLY_OWN))
        return true;
    SCOPED(entry_free) struct entry entry = { 0 };
    return store_get(store, exchange->captures[0], &entry, err) &&
           (token_may_change(token, entry.added_by) ||
            error_set(err, EPERM,
                      "another token added this profile; changing it takes that one or an admin "
                      "token"));
}

static bool check_rights(struct exchange *exchange, struct error *err)
{
    const struct route *route = exchange->route;
    if (!(route->traits & ANY_ORIGIN) &&
        !origin_is_own(&exchange->site->public_url, exchange->origin, exchange->host,
                       exchange->fetch_site))
        return error_set(err, EPERM,
                         "this server takes no requests from another site's pages; behind a "
                         "proxy, start it with --public-url");
    if (route->traits & BY_LINK)
        return check_link(exchange, err);
    return route->needs == PRIVILEGE_NONE || check_token(exchange, err);
}

bool route_admit(struct exchange *exchange)
{
    const struct site *site = exchange->site;
    struct error err = { 0 };
    if (!host_is_own(&site->listener, &site->public_url, exchange->host)) {
        reply_error(exchange, 403,
                    "this server does not answer to that host name; use localhost or its address, "
                    "or start it with --public-url");
        return false;
    }
    if (!find_route(exchange))
        return false;
    if (check_rights(exchange, &err))
        return true;
    refuse(exchange, &err);
    open_to_other_origins(exchange);
    return false;
}

bool route_takes_params(const struct exchange *exchange)
{
    return !(exchange->route->traits & PAGE);
}

void route_reply(struct exchange *exchange)
{
    struct error err = { 0 };
    unsigned oom_before = oom_thread_count();
    /* A token may be revoked while a body is on its way. */
    bool answered = (!exchange->received || check_rights(exchange, &err)) &&
                    exchange->route->answer(exchange, &err);
    if (oom_thread_count() != oom_before)
        answered = error_no_memory(&err);
    if (!answered)
        refuse(exchange, &err);
    open_to_other_origins(exchange);
}

static const char *peek_param(const struct params *params, const char *key)
{
    const char *value = NULL;
    vec_each(param, &params->given)
        if (strcmp(param->key, key) == 0 && param->value[0])
            value = param->value;
    return value;
}

/* Returns 0 unless `id` is a profile's ID. */
static int64_t memory_of(struct store *store, const char *id)
{
    SCOPED(entry_free) struct entry entry = { 0 };
    struct error unknown;
    return id && id[0] && store_get(store, id, &entry, &unknown) ? MAX(entry.memory_bytes, 1) : 0;
}

/* A link's two profiles count for all of its routes, since its page uses both. */
static int64_t memory_of_request(const struct exchange *exchange)
{
    struct store *store = exchange->site->catalogue.store;
    if (is_shared(exchange))
        return memory_of(store, exchange->share.profile.text) +
               memory_of(store, exchange->share.base.text);
    return memory_of(store, exchange->captures[0]) +
           memory_of(store, peek_param(&exchange->params, "base")) +
           memory_of(store, peek_param(&exchange->params, "new"));
}

enum work_queue route_queue(struct exchange *exchange)
{
    const struct params *params = &exchange->params;
    bool reads = strcmp(exchange->method, "GET") == 0 || strcmp(exchange->method, "HEAD") == 0;
    if (!reads || !route_takes_params(exchange))
        return QUEUE_NONE;
    int64_t memory = memory_of_request(exchange);
    const char *search = peek_param(params, "search"), *regex = peek_param(params, "regex");
    if (!memory && !search)
        return QUEUE_NONE;
    enum work_queue queue = queue_for_size(memory);
    bool is_regex = search && regex && strcmp(regex, "0") != 0 && strcmp(regex, "false") != 0;
    return queue == QUEUE_SMALL && is_regex ? QUEUE_REGEX : queue;
}
