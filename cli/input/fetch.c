#include "cli/input/fetch.h"

#include "cli/base/command.h"
#include "cli/input/perf_data_input.h"
#include "cli/remote/http.h"
#include "core/base/io.h"
#include "core/formats/import/load.h"

#include <errno.h>
#include <stdio.h>

struct route_text {
    char text[MAX_KEY_IN_URL + 64];
};

static struct route_text route_below(const struct address *address, const char *rest)
{
    struct route_text route;
    snprintf(route.text, sizeof route.text, "%s%s%s",
             address->kind == ADDRESS_SHARE ? "/s/" : "/api/v1/profiles/", address->key, rest);
    return route;
}

static bool download(const struct remote *remote, const char *url, struct http_reply *reply,
                     struct error *err)
{
    const struct address *address = &remote->address;
    if (address->kind == ADDRESS_OTHER && address->is_folder)
        return error_set(err, ENOENT,
                         "%s names no profile; open one there, and copy the address "
                         "of its page or a share link",
                         address->base);
    struct route_text file = route_below(address, "/file");
    struct http_request request = { "GET", address->kind == ADDRESS_OTHER ? url : file.text,
                                    .activity = "fetching" };
    if (http_send(remote, &request, reply, err))
        return true;
    if (reply->status == 404 && address->kind == ADDRESS_SHARE)
        error_set(err, ENOENT,
                  "%s does not know this share link; it may have expired or been "
                  "revoked, so ask for a new one",
                  address->base);
    return false;
}

struct profile *fetch_profile(const struct remote *remote, const char *url, struct buffer *bytes,
                              struct error *err)
{
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    if (!download(remote, url, &reply, err))
        return NULL;
    *bytes = reply.body;
    reply.body = (struct buffer){ 0 };
    struct load_options untrusting = { collector_importers };
    struct profile *profile =
        profile_load_memory(buffer_text(bytes), bytes->size, &untrusting, err);
    if (!profile)
        error_prefix(err, "what %s sent", remote->address.base);
    else if (remote->address.has_query && remote->address.kind != ADDRESS_OTHER)
        note("this is the whole profile: the view and filters in the link are not applied");
    return profile;
}

void fetch_name(const struct remote *remote, struct buffer *name)
{
    const struct address *address = &remote->address;
    if (address->kind == ADDRESS_OTHER) {
        buffer_add_text(name, path_basename(address->base));
        return;
    }
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    struct route_text summary =
        route_below(address, address->kind == ADDRESS_SHARE ? "/summary" : "");
    struct error ignored;
    if (!http_send(remote, &(struct http_request){ "GET", summary.text }, &reply, &ignored))
        return;
    const struct json *answer = http_reply_json(&reply);
    buffer_add_text(name, json_text(answer, "name"));
}
