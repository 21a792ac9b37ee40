/* The routes that make, list and revoke share links. */
#include "core/base/json_reader.h"
#include "core/query/views/reply/paging.h"
#include "server/profiles/entries.h"
#include "server/routes/handlers.h"
#include "server/routes/links.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#define LONGEST_LIFE_SECONDS (INT64_C(100) * 365 * 24 * 60 * 60)

static bool refuse_body(struct error *err)
{
    return error_set(
        err, EINVAL,
        "the body must be empty, or a JSON object with any of \"expires_in\": SECONDS, "
        "\"base\": \"ID\", \"arguments\": true and \"omit\": [\"source\", \"code\", \"commands\"]");
}

static uint32_t omission_named(const char *name)
{
    for (unsigned bit = 0; name && omission_names[bit]; bit++)
        if (strcmp(name, omission_names[bit]) == 0)
            return 1U << bit;
    return 0;
}

static bool parse_base(struct share *share, const struct json *base, struct error *err)
{
    if (!base)
        return true;
    const char *id = json_as_string(base);
    if (!id || !id[0] || strlen(id) >= sizeof share->base.text)
        return error_set(err, EINVAL, "base takes the ID of the profile to compare with");
    if (strcmp(id, share->profile.text) == 0)
        return error_set(err, EINVAL,
                         "the base is the profile itself; leave it out for a link to one profile");
    snprintf(share->base.text, sizeof share->base.text, "%s", id);
    return true;
}

/* This is strict, because a misspelt key would expose what the user meant to omit. */
static bool parse_settings(struct share *share, struct buffer *text, struct error *err)
{
    share->omissions = OMIT_ARGUMENTS;
    if (!text->size)
        return true;
    SCOPED(buffer_free) struct buffer values = { 0 };
    const struct json *body = json_parse(&values, text);
    const struct json *life = json_get(body, "expires_in"), *omit = json_get(body, "omit");
    enum json_kind arguments = json_kind(json_get(body, "arguments"));
    bool shows_arguments = arguments == JSON_KIND_TRUE;
    if (!json_has_only(body, (const char *[]){ "expires_in", "omit", "arguments", "base", NULL }) ||
        (omit && json_kind(omit) != JSON_KIND_ARRAY) ||
        (arguments != JSON_KIND_ABSENT && arguments != JSON_KIND_FALSE && !shows_arguments))
        return refuse_body(err);
    if (!parse_base(share, json_get(body, "base"), err))
        return false;
    json_each(name, omit) {
        uint32_t omission = omission_named(json_as_string(name));
        if (!omission)
            return refuse_body(err);
        share->omissions |= omission;
    }
    if (shows_arguments && (share->omissions & OMIT_COMMANDS))
        return error_set(err, EINVAL,
                         "a link cannot both show arguments and omit commands; ask for one");
    if (shows_arguments)
        share->omissions &= ~(uint32_t)OMIT_ARGUMENTS;
    if (!life)
        return true;
    int64_t seconds = json_as_whole(life, 0);
    if (seconds < 1 || seconds > LONGEST_LIFE_SECONDS)
        return error_set(err, EINVAL,
                         "expires_in takes whole seconds, from 1 to 100 years; leave it out for a "
                         "link that lasts until it is revoked");
    share->expires = share->created + seconds;
    return true;
}

bool post_share(struct exchange *exchange, struct error *err)
{
    struct store *store = exchange->site->catalogue.store;
    SCOPED(entry_free) struct entry entry = { 0 };
    if (!params_refuse_rest(&exchange->params, err) ||
        !store_get(store, exchange->captures[0], &entry, err))
        return false;
    SCOPED(link_entries_free) struct link_entries entries = { 0 };
    struct share share = { .profile = entry.id, .created = time(NULL) };
    struct secret secret;
    if (!parse_settings(&share, &exchange->body, err) ||
        !link_entries_get(&entries, exchange->site, &share, err) || !secret_make(&secret, err))
        return false;
    snprintf(share.created_by, sizeof share.created_by, "%s", exchange->token.name);
    if (!store_add_share(store, &share, secret.text, err))
        return false;
    struct base_url base = site_base_url(exchange->site, exchange->host);
    char url[sizeof base.text + sizeof "s//" + sizeof secret.text];
    snprintf(url, sizeof url, "%ss/%s/", base.text, secret.text);
    struct json_writer json = reply_begin_object(exchange);
    exchange->reply.status = 201;
    jw_string(&json, "id", share.id.text);
    jw_string(&json, "url", url);
    if (share.base.text[0])
        jw_string(&json, "base", share.base.text);
    share_write_settings(&share, entries.deletion, &json);
    jw_bool(&json, "local_only", links_are_local(exchange));
    return reply_end_object(exchange, &json, err);
}

static bool write_share(const struct site *site, const struct share *share,
                        struct json_writer *json, struct error *err)
{
    SCOPED(link_entries_free) struct link_entries entries = { 0 };
    if (!link_entries_get(&entries, site, share, err))
        return err->code == ENOENT; /* it was just deleted, with its links */
    jw_object(json, NULL);
    jw_string(json, "id", share->id.text);
    jw_string(json, "profile", share->profile.text);
    jw_string(json, "name", entries.profile.name);
    if (share->base.text[0]) {
        jw_string(json, "base", share->base.text);
        jw_string(json, "base_name", entries.base.name);
    }
    jw_int(json, "created_unix", share->created);
    jw_string(json, "created_by", share->created_by);
    share_write_settings(share, entries.deletion, json);
    jw_end_object(json);
    return true;
}

static bool reply_shares(struct exchange *exchange, const char *profile, struct error *err)
{
    struct params *params = &exchange->params;
    struct paging paging;
    enum sort_order order;
    if (!paging_parse(&paging, params, NO_LIMIT, NO_LIMIT, err) ||
        !sort_order_parse(&order, params, ORDER_ASCENDING, err) || !params_refuse_rest(params, err))
        return false;
    const struct token *token = &exchange->token;
    struct share_query query = {
        .now = time(NULL),
        .profile = profile,
        .created_by = token->privilege == PRIVILEGE_ADMIN ? NULL : token->name,
        .descending = order == ORDER_DESCENDING,
        .offset = paging.offset,
        .limit = paging.limit,
    };
    SCOPED(share_page_free) struct share_page page = { 0 };
    if (!store_list_shares(exchange->site->catalogue.store, &query, &page, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    jw_array(&json, "shares");
    vec_each(share, &page.shares)
        if (!write_share(exchange->site, share, &json, err))
            return false;
    jw_end_array(&json);
    jw_int(&json, "total", page.total);
    return reply_end_object(exchange, &json, err);
}

bool get_shares(struct exchange *exchange, struct error *err)
{
    return reply_shares(exchange, NULL, err);
}

bool get_shares_of_profile(struct exchange *exchange, struct error *err)
{
    SCOPED(entry_free) struct entry entry = { 0 };
    return store_get(exchange->site->catalogue.store, exchange->captures[0], &entry, err) &&
           reply_shares(exchange, entry.id.text, err);
}

bool delete_share(struct exchange *exchange, struct error *err)
{
    struct store *store = exchange->site->catalogue.store;
    const char *id = exchange->captures[0];
    struct share_query query = { .now = time(NULL), .id = id, .limit = 1 };
    SCOPED(share_page_free) struct share_page page = { 0 };
    if (!params_refuse_rest(&exchange->params, err) ||
        !store_list_shares(store, &query, &page, err))
        return false;
    vec_each(share, &page.shares)
        if (!token_may_change(&exchange->token, share->created_by))
            return error_set(err, EPERM,
                             "another token made this link; revoking it takes that one or an admin "
                             "token");
    return store_revoke_share(store, id, err) && reply_no_content(exchange);
}
