/* The routes of a session and of one profile, under /api/v1 or below a link: thin callers of the
 * queries and exports in core. */
#include "server/routes/handlers.h"

#include "core/base/io.h"
#include "core/base/json_reader.h"
#include "core/formats/ending_note.h"
#include "core/formats/export/export.h"
#include "core/profile/file/writer.h"
#include "core/query/extract/extract.h"
#include "core/query/select/selection_params.h"
#include "core/query/views/summary/summary.h"
#include "core/query/views/views.h"
#include "server/net/host_name.h"
#include "server/profiles/entries.h"
#include "server/profiles/retention.h"
#include "server/routes/links.h"

#include <ctype.h>
#include <errno.h>
#include <sys/socket.h>

enum { MAX_FILE_STEM = 100 };
#define MEDIA_BYTES "application/octet-stream"

bool post_login(struct exchange *exchange, struct error *err)
{
    struct access *access = exchange->site->access;
    SCOPED(buffer_free) struct buffer values = { 0 };
    const char *code = json_as_string(json_get(json_parse(&values, &exchange->body), "code"));
    if (!code)
        return error_set(err, EINVAL, "the body must be JSON of the form {\"code\": \"...\"}");
    if (!access_redeem_code(access, monotonic_ns(), code))
        return error_set(err, EACCES,
                         "this sign-in code is used up or has expired; open the URL that hearth "
                         "printed");
    struct json_writer json = reply_begin_object(exchange);
    jw_string(&json, "token", access_owner_token(access));
    return reply_end_object(exchange, &json, err);
}

bool get_session(struct exchange *exchange, struct error *err)
{
    if (!params_refuse_rest(&exchange->params, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    jw_string(&json, "name", exchange->token.name);
    jw_string(&json, "role", privilege_names[exchange->token.privilege]);
    jw_bool(&json, "lasting", store_is_persistent(exchange->site->catalogue.store));
    jw_bool(&json, "local_only", links_are_local(exchange));
    jw_int(&json, "max_upload_bytes", (int64_t)exchange->site->uploads.max_bytes);
    return reply_end_object(exchange, &json, err);
}

bool links_are_local(const struct exchange *exchange)
{
    const struct site *site = exchange->site;
    return (site->listener.loopback && !site->public_url.origin[0]) ||
           url_is_local(site_base_url(site, exchange->host).text);
}

/* Under a share link, the profile is always redacted. */
static bool read_profile(struct exchange *exchange, struct profile_handle *handle,
                         struct error *err)
{
    if (!is_shared(exchange))
        return catalogue_read(&exchange->site->catalogue, exchange->captures[0], handle, err);
    return link_read(exchange, exchange->share.profile.text, handle, err) &&
           link_redact_name(exchange, &handle->entry, err);
}

static bool can_stop(const struct exchange *exchange, const struct profile_handle *handle)
{
    return handle->profile->ending == PROFILE_GROWING && exchange->site->stop_fd >= 0 &&
           exchange->token.privilege == PRIVILEGE_ADMIN;
}

bool post_stop(struct exchange *exchange, struct error *err)
{
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    if (!read_profile(exchange, &handle, err) || !params_refuse_rest(&exchange->params, err))
        return false;
    if (handle.profile->ending != PROFILE_GROWING)
        return error_set(err, EALREADY, "this recording has already ended");
    if (!can_stop(exchange, &handle))
        return error_set(err, EALREADY,
                         "this server only follows the file; press Ctrl-C where it is recorded");
    send(exchange->site->stop_fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    struct json_writer json = reply_begin_object(exchange);
    jw_bool(&json, "stopping", true);
    return reply_end_object(exchange, &json, err);
}

static bool write_link(const struct exchange *exchange, struct json_writer *json, struct error *err)
{
    SCOPED(link_entries_free) struct link_entries entries = { 0 };
    if (!link_entries_get(&entries, exchange->site, &exchange->share, err))
        return false;
    jw_object(json, "share");
    share_write_settings(&exchange->share, entries.deletion, json);
    if (exchange->share.base.text[0])
        jw_string(json, "side", exchange->is_swapped ? "base" : "new");
    jw_end_object(json);
    return true;
}

bool get_summary(struct exchange *exchange, struct error *err)
{
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(profile_release) struct profile *part = NULL;
    SCOPED(summary_free) struct summary summary = { 0 };
    if (!read_profile(exchange, &handle, err) ||
        !selection_take_rest(&selection, handle.profile, &exchange->params, err) ||
        !profile_extract_if_partial(&part, handle.profile, &selection, err) ||
        !summary_recall(&summary, part ? part : handle.profile, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    if (is_shared(exchange)) {
        if (!write_link(exchange, &json, err))
            return false;
    } else {
        int64_t deletion = retention_deadline(&handle.entry, exchange->site->retention_seconds);
        jw_string(&json, "id", handle.entry.id.text);
        jw_bool(&json, "merge", handle.entry.is_merge);
        entry_write_metadata(&handle.entry, deletion, &json);
    }
    jw_string(&json, "name", handle.entry.name);
    jw_bool(&json, "temporary", handle.entry.is_temporary);
    jw_bool(&json, "live", handle.profile->ending == PROFILE_GROWING);
    jw_bool(&json, "can_stop", can_stop(exchange, &handle));
    jw_int(&json, "bytes", (int64_t)handle.profile->ending_offset);
    module_colors_write(&summary.colors, summary.profile, &json);
    if (!summary_write_members(&summary, &json))
        return error_no_memory(err);
    return reply_end_object(exchange, &json, err);
}

bool get_view(struct exchange *exchange, struct error *err)
{
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    const struct view *view =
        read_profile(exchange, &handle, err) ? view_find(exchange->captures[1], err) : NULL;
    if (!view)
        return false;
    struct sink *out = reply_begin(exchange, view->media_type ? view->media_type : MEDIA_JSON);
    return view->reply(handle.profile, &exchange->params, out, err) && reply_finish(exchange, err);
}

static void name_download(struct exchange *exchange, const char *name, const char *suffix)
{
    char stem[MAX_FILE_STEM + 1] = "";
    const char *own_suffix = strstr(name, ".hearth");
    size_t length = own_suffix && own_suffix > name ? (size_t)(own_suffix - name) : strlen(name);
    for (size_t i = 0; i < length && i < MAX_FILE_STEM; i++)
        stem[i] = isalnum((unsigned char)name[i]) || strchr(".-", name[i]) ? name[i] : '_';
    reply_header(exchange, "Content-Disposition", "attachment; filename=\"%s%s\"", stem, suffix);
}

/* The export is written to a temporary file before it is sent, so that a slow client holds no lock
 * and a failure still gets its status. */
bool get_export(struct exchange *exchange, struct error *err)
{
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    SCOPED(export_free) struct export_job job = { 0 };
    bool nonempty = false;
    if (!read_profile(exchange, &handle, err) ||
        !params_flag(&exchange->params, "nonempty", &nonempty, err) ||
        !export_parse(&job, exchange->captures[1], &exchange->params, err) ||
        !export_prepare(&job, handle.profile, err))
        return false;
    if (nonempty && export_is_empty(&job))
        return error_set(err, EINVAL,
                         "nothing is selected, so the file would be empty; widen the selection, or "
                         "undo a transform");
    struct sink *out =
        reply_begin_in_file(exchange, job.format->media_type, job.format->gzipped, err);
    if (!out)
        return false;
    name_download(exchange, handle.entry.name, job.format->suffix);
    return export_write(&job, out, err) ||
           error_prefix(err, "cannot write the export to the server's temporary folder");
}

static bool reply_encoded(struct exchange *exchange, const struct profile *profile,
                          struct error *err)
{
    SCOPED(profile_release) struct profile *noted = NULL;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (profile->ending != PROFILE_WHOLE) {
        noted = profile_redact(profile, 0, err);
        if (!noted || !note_ending(noted, profile, NULL, err))
            return false;
    }
    if (!profile_encode(noted ? noted : profile, &bytes, err))
        return false;
    struct sink *out = reply_begin_in_file(exchange, MEDIA_BYTES, true, err);
    if (out)
        sink_write(out, bytes.data, bytes.size);
    return out && reply_finish(exchange, err);
}

static bool reply_stored(struct exchange *exchange, const struct entry *entry, struct error *err)
{
    exchange->accepts_gzip = false;
    reply_begin(exchange, MEDIA_BYTES);
    exchange->reply.body_fd =
        store_open_profile(exchange->site->catalogue.store, entry->id.text, err);
    /* A file from S3 is a temporary copy. */
    return exchange->reply.body_fd >= 0 &&
           (!store_is_shared(exchange->site->catalogue.store) || reply_count_file(exchange, err));
}

/* A store's file goes out as it is, unless an older hearth wrote credentials into it. */
bool get_file(struct exchange *exchange, struct error *err)
{
    struct store *store = exchange->site->catalogue.store;
    SCOPED(entry_free) struct entry stored = { 0 };
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    bool is_stored = !is_shared(exchange) && store_is_persistent(store);
    if (!params_refuse_rest(&exchange->params, err) ||
        (is_stored && !store_get(store, exchange->captures[0], &stored, err)) ||
        (!stored.is_masked && !read_profile(exchange, &handle, err)))
        return false;
    bool as_stored = is_stored && (stored.is_masked || !handle.profile->had_credentials);
    if (!(as_stored ? reply_stored(exchange, &stored, err)
                    : reply_encoded(exchange, handle.profile, err)))
        return false;
    name_download(exchange, is_stored ? stored.name : handle.entry.name, ".hearth");
    return true;
}
