#include "cli/team/upload.h"

#include "cli/base/output.h"
#include "cli/input/embed_options.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/remote/http.h"
#include "core/base/text.h"
#include "core/commands/program_name.h"
#include "core/formats/ending_note.h"
#include "core/profile/file/writer.h"
#include "core/profile/redact.h"
#include "core/profile/redact_names.h"
#include "core/query/views/summary/summary.h"

#include <errno.h>
#include <time.h>

enum { MAX_QUERY = 4000 }; /* proxies refuse a request line of 8 KB */

enum { MAX_LISTED = 20, MAX_SHOWN_COMMAND = 500 };

/* What is sent: a profile in any format, as one self-contained .hearth file. One input always
 * produces the same bytes, which is how the server detects a duplicate. */
struct payload {
    struct profile *profile;
    struct summary summary;
    struct buffer bytes;
};

static bool strip_commands(struct profile **profile, struct error *err)
{
    SCOPED(profile_release) struct profile *whole = *profile;
    *profile = profile_redact(whole, OMIT_ARGUMENTS | OMIT_FIELDS, err);
    return *profile != NULL;
}

/* Even a .hearth file is encoded again, so that nothing is sent that hearth did not read and cannot
 * report. */
static bool payload_build(struct payload *payload, const struct args *args, const char *path,
                          struct error *err)
{
    struct embed_limits limits = { DEFAULT_CODE_LIMIT, DEFAULT_SOURCE_LIMIT };
    if (!embed_options_parse(&limits, args, err))
        return false;
    payload->profile = input_load(args, path, err);
    return payload->profile && perf_data_embed(payload->profile, args, &limits, err) &&
           note_ending(payload->profile, payload->profile, NULL, err) &&
           strip_embedded(&payload->profile, &limits, err) &&
           (!args_has(args, OPT_NO_COMMANDS) || strip_commands(&payload->profile, err)) &&
           summary_build(&payload->summary, payload->profile, err) &&
           profile_encode(payload->profile, &payload->bytes, err);
}

static void say_origin(const struct profile *profile)
{
    const char *command = profile_fact_text(profile, FACT_COMMAND);
    const char *host = profile_fact_text(profile, FACT_HOST);
    SCOPED(free_pointer) char *program = command_without_arguments(command);
    say("includes the names and paths of functions, threads and binaries%s%s",
        host[0] ? ", and the host name " : "", host);
    if (!program || strcmp(program, command) != 0) {
        say("includes the command line (--no-commands leaves out its arguments):");
        print_line(stderr, "  %.*s%s", MAX_SHOWN_COMMAND, command,
                   strlen(command) > MAX_SHOWN_COMMAND ? "... (`hearth info` has the rest)" : "");
    } else if (command[0]) {
        say("includes no arguments, only the name %s", command);
    }
    if (profile_has_fields(profile))
        say("includes the fields of tracepoints, which may hold file names and kernel addresses "
            "(--no-commands leaves them out)");
}

static void payload_describe(const struct payload *payload)
{
    say_origin(payload->profile);
    const struct summary *summary = &payload->summary;
    size_t files = summary->source_files.count, functions = payload->profile->code.count;
    if (functions)
        say("includes the machine code of %zu function%s (--no-code leaves it out)", functions,
            functions == 1 ? "" : "s");
    bool has_source_in_names = profile_has_source_in_names(payload->profile);
    if (has_source_in_names)
        say("includes regular expressions or data: URLs as the names of functions (--no-source "
            "leaves them out)");
    else if (!files)
        say("includes no source%s", functions ? "" : " and no machine code");
    if (!files)
        return;
    say("includes source from %zu file%s (--no-source leaves it out):", files,
        files == 1 ? "" : "s");
    for (size_t i = 0; i < MIN(files, MAX_LISTED); i++)
        print_line(stderr, "  %s",
                   profile_string(payload->profile, summary->source_files.items[i]));
    if (files > MAX_LISTED)
        print_line(stderr, "  and %zu more, which `hearth info` lists", files - MAX_LISTED);
}

static void payload_free(struct payload *payload)
{
    summary_free(&payload->summary);
    profile_free(payload->profile);
    buffer_free(&payload->bytes);
}

struct push {
    const struct push_plan *plan;
    const struct remote *remote;
    const char *name_suffix; /* or NULL */
    struct payload payload;
    struct http_reply upload_reply, share_reply;
    const struct json *stored, *share; /* their bodies */
    bool existed;
    bool metadata_pending; /* the server does not have the given ones yet */
};

static void push_free(struct push *push)
{
    payload_free(&push->payload);
    http_reply_free(&push->upload_reply);
    http_reply_free(&push->share_reply);
}

static bool parse_reply(const struct json **answer, const struct push *push,
                        struct http_reply *reply, struct error *err)
{
    *answer = http_reply_json(reply);
    return (json_text(*answer, "id")[0] && is_url(json_text(*answer, "url"))) ||
           error_set(err, EPROTO, "%s replied without a link; check that it is a hearth server",
                     push->remote->address.base);
}

/* Returns false, and leaves them out, if they do not fit in the URL. */
static bool add_notes_and_labels(struct buffer *route, const struct entry *metadata)
{
    size_t before = route->size;
    if (metadata->notes) {
        buffer_add_text(route, "&notes=");
        add_url_escaped(route, metadata->notes);
    }
    vec_each(label, &metadata->labels) {
        buffer_printf(route, "&label=%s%%3D", label->key);
        add_url_escaped(route, label->value);
    }
    if (route->size <= MAX_QUERY)
        return true;
    route->size = before;
    return false;
}

static bool upload(struct push *push, const char *file_name, struct error *err)
{
    const struct entry *metadata = &push->plan->metadata;
    SCOPED(buffer_free) struct buffer route = { 0 };
    struct http_reply *reply = &push->upload_reply;
    buffer_add_text(&route, "/api/v1/profiles?name=");
    add_url_escaped(&route, metadata->name ? metadata->name : file_name);
    if (metadata->name && push->name_suffix)
        add_url_escaped(&route, push->name_suffix);
    bool fitted = add_notes_and_labels(&route, metadata);
    struct http_request request = { .method = "POST",
                                    .path = buffer_text(&route),
                                    .body = &push->payload.bytes,
                                    .body_type = "application/octet-stream",
                                    .activity = "pushing" };
    if (route.failed)
        return error_no_memory(err);
    if (!http_send(push->remote, &request, reply, err) ||
        !parse_reply(&push->stored, push, reply, err))
        return false;
    push->existed = json_kind(json_get(push->stored, "existed")) == JSON_KIND_TRUE;
    push->metadata_pending =
        !fitted || (push->existed && (metadata->name || metadata->notes || metadata->labels.count));
    if (push->existed)
        note("%s has this profile already%s, and keeps it once", push->remote->address.base,
             reply->tries > 1 ? ", perhaps from the try before" : "");
    else
        note("pushed %s (%s) to %s", file_name, size_text(push->payload.bytes.size).text,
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
    struct http_request request = {
        .method = method, .path = buffer_text(&route), .body = body, .body_type = "application/json"
    };
    return route.failed ? error_no_memory(err) : http_send(push->remote, &request, reply, err);
}

static bool encode_metadata(const struct entry *metadata, struct buffer *body, struct error *err)
{
    SCOPED(sink_free) struct sink out = sink_to_memory(body);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    if (metadata->name)
        jw_string(&json, "name", metadata->name);
    if (metadata->notes)
        jw_string(&json, "notes", metadata->notes);
    jw_object(&json, "labels");
    vec_each(label, &metadata->labels)
        jw_string(&json, label->key, label->value);
    jw_end_object(&json);
    jw_end_object(&json);
    return sink_finish(&out, err);
}

static bool send_metadata(struct push *push, struct error *err)
{
    SCOPED(buffer_free) struct buffer body = { 0 };
    SCOPED(http_reply_free) struct http_reply reply = { 0 };
    if (!encode_metadata(&push->plan->metadata, &body, err))
        return false;
    push->metadata_pending = !send_json(push, "PATCH", "", &body, &reply, err);
    if (push->metadata_pending && reply.status != 403)
        return error_prefix(err,
                            "the profile is stored, but without the given name, notes or labels");
    *err = (struct error){ 0 };
    if (push->metadata_pending) /* an older server keeps one entry for all who push the same bytes
                                 */
        say("another token added it, so its name, notes and labels stay as they were");
    else if (push->existed)
        note("it now has the name, notes or labels that were given, and keeps the others");
    return true;
}

/* This uses the server's reply, because its --retention may end the link sooner than was asked. */
static void describe_share(const struct push *push)
{
    const char *expiry = args_value(push->plan->args, OPT_EXPIRES, NULL);
    time_t end = (time_t)json_as_whole(json_get(push->share, "expires_unix"), 0);
    const char *shown = json_kind(json_get(push->share, "arguments")) == JSON_KIND_FALSE
                            ? ", without the command's arguments,"
                            : "";
    struct tm local;
    char date[64];
    if (json_kind(json_get(push->share, "ends_with_profile")) == JSON_KIND_TRUE &&
        localtime_r(&end, &local) && strftime(date, sizeof date, "%F %R %Z", &local))
        note("anyone with this link can read the profile%s until %s, when the server deletes it "
             "(--label keep=yes prevents that):",
             shown, date);
    else
        note("anyone with this link can read the profile%s %s%s:", shown,
             expiry ? "for " : "until it is revoked", expiry ? expiry : "");
}

static bool make_share(struct push *push, const struct buffer *request, struct error *err)
{
    const char *page = json_text(push->stored, "url");
    if (!send_json(push, "POST", "/shares", request, &push->share_reply, err) ||
        !parse_reply(&push->share, push, &push->share_reply, err))
        return error_prefix(err, "the profile is stored at %.200s but has no share link", page);
    note("its page is %s", page);
    if (json_kind(json_get(push->share, "local_only")) == JSON_KIND_TRUE)
        note("the server listens on loopback, so its links work only on its own machine");
    describe_share(push);
    return true;
}

static bool print_json(const struct push *push, struct error *err)
{
    const struct payload *payload = &push->payload;
    SCOPED(sink_free) struct sink out = sink_to_fd(STDOUT_FILENO);
    struct json_writer json = { .sink = &out };
    jw_object(&json, NULL);
    jw_string(&json, "id", json_text(push->stored, "id"));
    jw_string(&json, "url", json_text(push->stored, "url"));
    jw_bool(&json, "existed", push->existed);
    jw_bool(&json, "labelled", !push->metadata_pending);
    jw_int(&json, "bytes", (int64_t)payload->bytes.size);
    jw_string(&json, "command", profile_fact_text(payload->profile, FACT_COMMAND));
    jw_int(&json, "code_bytes", (int64_t)payload->summary.code_bytes);
    jw_array(&json, "source_files");
    vec_each(file, &payload->summary.source_files)
        jw_string(&json, NULL, profile_string(payload->profile, *file));
    jw_end_array(&json);
    if (push->share) {
        int64_t expires = json_as_whole(json_get(push->share, "expires_unix"), 0);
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

static bool store_file(struct push *push, const char *path, struct error *err)
{
    if (!payload_build(&push->payload, push->plan->args, path, err))
        return false;
    if (!is_quiet)
        payload_describe(&push->payload);
    return upload(push, input_name(path).text, err) &&
           (!push->metadata_pending || send_metadata(push, err));
}

static bool share_comparison(struct push *new, const char *base_id, struct error *err)
{
    SCOPED(buffer_free) struct buffer request = { 0 };
    return share_request_write(&request, new->plan->args, base_id, err) &&
           make_share(new, &request, err);
}

bool push_comparison(const struct push_plan *plan, const char *base_path, const char *new_path,
                     struct buffer *url, struct error *err)
{
    SCOPED(push_free) struct push base = { plan, &plan->remote, " (base)" };
    SCOPED(push_free) struct push new = { plan, &plan->remote };
    if (!store_file(&base, base_path, err) || !store_file(&new, new_path, err))
        return false;
    const char *base_id = json_text(base.stored, "id");
    if (plan->share_request.size && !share_comparison(&new, base_id, err))
        return false;
    add_printable(url, json_text(new.share ? new.share : new.stored, "url"), SIZE_MAX);
    if (!new.share) {
        buffer_add_text(url, "?view=diff&base=");
        add_url_escaped(url, base_id);
    }
    return !url->failed || error_no_memory(err);
}

bool push_file(const struct push_plan *plan, const char *path, struct error *err)
{
    SCOPED(push_free) struct push push = { plan, &plan->remote };
    if (!store_file(&push, path, err) ||
        (plan->share_request.size && !make_share(&push, &plan->share_request, err)))
        return false;
    if (args_has(plan->args, OPT_JSON))
        return print_json(&push, err);
    print_line(stdout, "%s", json_text(push.share ? push.share : push.stored, "url"));
    fflush(stdout);
    return true;
}
