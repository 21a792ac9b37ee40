#include "cli/push/pushing.h"

#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/push/parcel.h"
#include "cli/remote/http.h"
#include "core/base/text.h"

#include <errno.h>
#include <time.h>

enum { LONGEST_QUERY = 4000 }; /* proxies refuse a request line of 8 KB */

struct push {
    const struct push_plan *plan;
    const struct remote *remote;
    struct parcel parcel;
    json_t *stored, *share; /* the server's answers */
    bool existed;
    bool owes_remarks; /* the server does not have the given ones yet */
};

static void push_free(struct push *push)
{
    parcel_free(&push->parcel);
    json_decref(push->stored);
    json_decref(push->share);
}

static bool take_answer(json_t **answer, const struct push *push, const struct http_reply *reply,
                        struct error *err)
{
    *answer = http_reply_json(reply);
    return (json_text(*answer, "id")[0] && is_url(json_text(*answer, "url"))) ||
           error_set(err, EPROTO, "%s answers with no link; check that it is a hearth server",
                     push->remote->address.base);
}

/* False if they did not fit, and were left out. */
static bool add_notes_and_labels(struct buffer *route, const struct entry *remarks)
{
    size_t before = route->size;
    if (remarks->notes) {
        buffer_add_text(route, "&notes=");
        add_url_escaped(route, remarks->notes);
    }
    vec_each(label, &remarks->labels) {
        buffer_printf(route, "&label=%s%%3D", label->key);
        add_url_escaped(route, label->value);
    }
    if (route->size <= LONGEST_QUERY)
        return true;
    route->size = before;
    return false;
}

static bool upload(struct push *push, const char *file_name, struct error *err)
{
    const struct entry *remarks = &push->plan->remarks;
    SCOPED(buffer_free) struct buffer route = { 0 };
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    buffer_add_text(&route, "/api/v1/profiles?name=");
    add_url_escaped(&route, remarks->name ? remarks->name : file_name);
    bool fitted = add_notes_and_labels(&route, remarks);
    struct http_request request = { "POST", buffer_text(&route), &push->parcel.bytes,
                                    "application/octet-stream", "pushing" };
    if (route.failed)
        return error_no_memory(err);
    if (!http_ask(push->remote, &request, &reply, err) ||
        !take_answer(&push->stored, push, &reply, err))
        return false;
    push->existed = json_is_true(json_object_get(push->stored, "existed"));
    push->owes_remarks =
        !fitted || (push->existed && (remarks->name || remarks->notes || remarks->labels.count));
    if (push->remote->quiet)
        return true;
    if (push->existed)
        say("%s has this profile already%s, and keeps it once", push->remote->address.base,
            reply.tries > 1 ? ", perhaps from the try before" : "");
    else
        say("pushed %s (%s) to %s", file_name, size_text(push->parcel.bytes.size).text,
            push->remote->address.base);
    return true;
}

static bool send_json(const struct push *push, const char *method, const char *below,
                      const struct buffer *body, struct http_reply *reply, struct error *err)
{
    SCOPED(buffer_free) struct buffer route = { 0 };
    buffer_add_text(&route, "/api/v1/profiles/");
    add_url_escaped(&route, json_text(push->stored, "id"));
    buffer_add_text(&route, below);
    struct http_request request = { method, buffer_text(&route), body, "application/json" };
    return route.failed ? error_no_memory(err) : http_ask(push->remote, &request, reply, err);
}

static bool encode_remarks(const struct entry *remarks, struct buffer *body, struct error *err)
{
    SCOPED(sink_free) struct sink out = sink_to_memory(body);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    if (remarks->name)
        jw_string(&json, "name", remarks->name);
    if (remarks->notes)
        jw_string(&json, "notes", remarks->notes);
    jw_object(&json, "labels");
    vec_each(label, &remarks->labels)
        jw_string(&json, label->key, label->value);
    jw_end_object(&json);
    jw_end_object(&json);
    return sink_finish(&out, err);
}

static bool send_remarks(struct push *push, struct error *err)
{
    SCOPED(buffer_free) struct buffer body = { 0 };
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    if (!encode_remarks(&push->plan->remarks, &body, err))
        return false;
    push->owes_remarks = !send_json(push, "PATCH", "", &body, &reply, err);
    if (push->owes_remarks && reply.status != 403)
        return error_prefix(err,
                            "the profile is stored, but without the given name, notes or labels");
    *err = (struct error){ 0 };
    if (push->owes_remarks) /* an older server keeps one entry for all who push the same bytes */
        say("another token added it, so its name, notes and labels stay as they were");
    else if (push->existed && !push->remote->quiet)
        say("it now has the name, notes or labels that were given, and keeps the others");
    return true;
}

/* The server's answer decides, since its --retention may end the link sooner than was asked. */
static void say_terms(const struct push *push)
{
    const char *expiry = args_value(push->plan->args, "expires", NULL);
    time_t end = (time_t)json_integer_value(json_object_get(push->share, "expires_unix"));
    const char *shown = json_is_false(json_object_get(push->share, "arguments"))
                            ? ", without the command's arguments,"
                            : "";
    struct tm local;
    char date[64];
    if (json_is_true(json_object_get(push->share, "ends_with_profile")) &&
        localtime_r(&end, &local) && strftime(date, sizeof date, "%F %R %Z", &local))
        say("anyone with this link can read the profile%s until %s, when the server deletes it "
            "(--label keep=yes prevents that):",
            shown, date);
    else
        say("anyone with this link can read the profile%s %s%s:", shown,
            expiry ? "for " : "until it is revoked", expiry ? expiry : "");
}

static bool make_share(struct push *push, struct error *err)
{
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    const char *page = json_text(push->stored, "url");
    if (!send_json(push, "POST", "/shares", &push->plan->share_request, &reply, err) ||
        !take_answer(&push->share, push, &reply, err))
        return error_prefix(err, "the profile is stored at %.200s but has no share link", page);
    if (push->remote->quiet)
        return true;
    say("its page is %s", page);
    if (json_is_true(json_object_get(push->share, "local_only")))
        say("the server listens on loopback, so its links work only on its own machine");
    say_terms(push);
    return true;
}

static bool print_json(const struct push *push, struct error *err)
{
    const struct parcel *parcel = &push->parcel;
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    jw_string(&json, "id", json_text(push->stored, "id"));
    jw_string(&json, "url", json_text(push->stored, "url"));
    jw_bool(&json, "existed", push->existed);
    jw_bool(&json, "labelled", !push->owes_remarks);
    jw_int(&json, "bytes", (int64_t)parcel->bytes.size);
    jw_string(&json, "command", profile_fact_text(parcel->profile, FACT_COMMAND));
    jw_int(&json, "code_bytes", (int64_t)parcel->summary.code_bytes);
    jw_array(&json, "source_files");
    vec_each(file, &parcel->summary.source_files)
        jw_string(&json, NULL, profile_string(parcel->profile, *file));
    jw_end_array(&json);
    if (push->share) {
        json_int_t expires = json_integer_value(json_object_get(push->share, "expires_unix"));
        jw_object(&json, "share");
        jw_string(&json, "id", json_text(push->share, "id"));
        jw_string(&json, "url", json_text(push->share, "url"));
        if (expires)
            jw_int(&json, "expires_unix", expires);
        jw_end_object(&json);
    }
    jw_end_object(&json);
    sink_char(&out, '\n');
    return finish_stdout(&out, err);
}

bool push_file(const struct push_plan *plan, const char *path, struct error *err)
{
    SCOPED(push_free) struct push push = { plan, &plan->remote };
    if (!parcel_pack(&push.parcel, plan->args, path, err))
        return false;
    if (!plan->remote.quiet)
        parcel_say_contents(&push.parcel);
    if (!upload(&push, input_name(path).text, err) ||
        (push.owes_remarks && !send_remarks(&push, err)) ||
        (plan->share_request.size && !make_share(&push, err)))
        return false;
    if (args_has(plan->args, "json"))
        return print_json(&push, err);
    print_line(stdout, "%s", json_text(push.share ? push.share : push.stored, "url"));
    fflush(stdout);
    return true;
}
