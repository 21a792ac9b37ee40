/* The routes under /api/v1: thin callers of the queries and exports in core. */
#include "server/handlers.h"

#include "core/base/io.h"
#include "core/formats/export/export.h"
#include "core/query/search.h"
#include "core/query/summary.h"
#include "core/query/views.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <sys/socket.h>

enum { USUAL_PAGE = 100, LARGEST_PAGE = 1000, LONGEST_FILE_STEM = 100 };

bool post_login(struct exchange *exchange, struct error *err)
{
    struct access *access = exchange->site->access;
    json_auto_t *body = json_loadb(buffer_text(&exchange->body), exchange->body.size, 0, NULL);
    const char *code = json_string_value(json_object_get(body, "code"));
    if (!code)
        return error_set(err, EINVAL, "the body must be JSON of the form {\"code\": \"...\"}");
    if (!access_redeem_code(access, monotonic_ns(), code))
        return error_set(err, EACCES,
                         "this sign-in code is used up or has expired; open the URL that hearth "
                         "printed");
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    jw_object(&json, NULL);
    jw_string(&json, "token", access_owner_token(access));
    jw_end_object(&json);
    return reply_finish(exchange, err);
}

static bool entry_matches(const struct served_profile *entry, struct search *search)
{
    return !search || search_matches(search, entry->name) ||
           search_matches(search, profile_fact_text(entry->profile, FACT_COMMAND)) ||
           search_matches(search, profile_fact_text(entry->profile, FACT_HOST));
}

static void write_entry(struct json_writer *json, const struct served_profile *entry)
{
    static const char *const numbers[] = { FACT_START_UNIX_NS, FACT_DURATION_NS };
    const struct profile *profile = entry->profile;
    int64_t samples = 0;
    vec_each(event, &profile->events)
        for (size_t row = 0; row < event->samples.rows; row++)
            samples += samples_count_at(&event->samples, row);
    jw_object(json, NULL);
    jw_string(json, "id", entry->id.text);
    jw_string(json, "name", entry->name);
    jw_bool(json, "temporary", entry->is_temporary);
    jw_string(json, FACT_COMMAND, profile_fact_text(profile, FACT_COMMAND));
    jw_string(json, FACT_HOST, profile_fact_text(profile, FACT_HOST));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (profile_fact(profile, numbers[i]))
            jw_int(json, numbers[i], profile_fact_number(profile, numbers[i], 0));
    jw_int(json, "samples", samples);
    jw_end_object(json);
}

bool get_profiles(struct exchange *exchange, struct error *err)
{
    struct catalogue *catalogue = &exchange->site->catalogue;
    SCOPED(vec_release) profile_ids ids = { 0 };
    struct params *params = &exchange->params;
    SCOPED(search_release) struct search *search = NULL;
    uint32_t offset = 0, limit = USUAL_PAGE, matches = 0;
    if (!params_integer(params, "offset", 0, UINT32_MAX, &offset, err) ||
        !params_integer(params, "limit", 0, LARGEST_PAGE, &limit, err) ||
        !search_parse(&search, params, err) || !params_refuse_rest(params, err))
        return false;
    if (!catalogue_list(catalogue, &ids))
        return error_no_memory(err);
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    jw_object(&json, NULL);
    jw_array(&json, "profiles");
    vec_each(id, &ids) {
        struct error removed;
        SCOPED(catalogue_done)
        struct served_profile *entry = catalogue_read(catalogue, id->text, &removed);
        if (!entry || !entry_matches(entry, search))
            continue;
        if (matches >= offset && matches - offset < limit)
            write_entry(&json, entry);
        matches++;
    }
    jw_end_array(&json);
    jw_int(&json, "total", matches);
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    return search_check(search, err) && reply_finish(exchange, err);
}

static struct served_profile *read_profile(struct exchange *exchange, struct error *err)
{
    return catalogue_read(&exchange->site->catalogue, exchange->captures[0], err);
}

static bool can_stop(const struct exchange *exchange, const struct served_profile *entry)
{
    const struct site *site = exchange->site;
    return entry->profile->ending == PROFILE_GROWING && site->stop_fd >= 0 &&
           access_privilege(site->access, exchange->authorization) == PRIVILEGE_OWNER;
}

bool post_stop(struct exchange *exchange, struct error *err)
{
    SCOPED(catalogue_done) struct served_profile *entry = read_profile(exchange, err);
    if (!entry || !params_refuse_rest(&exchange->params, err))
        return false;
    if (entry->profile->ending != PROFILE_GROWING)
        return error_set(err, EALREADY, "this recording has already ended");
    if (!can_stop(exchange, entry))
        return error_set(err, EALREADY,
                         "this server only follows the file; press Ctrl-C where it is recorded");
    send(exchange->site->stop_fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    jw_object(&json, NULL);
    jw_bool(&json, "stopping", true);
    jw_end_object(&json);
    return reply_finish(exchange, err);
}

bool get_summary(struct exchange *exchange, struct error *err)
{
    SCOPED(catalogue_done) struct served_profile *entry = read_profile(exchange, err);
    SCOPED(summary_free) struct summary summary = { 0 };
    if (!entry || !params_refuse_rest(&exchange->params, err) ||
        !summary_build(&summary, entry->profile, err))
        return false;
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    jw_object(&json, NULL);
    jw_string(&json, "id", entry->id.text);
    jw_string(&json, "name", entry->name);
    jw_bool(&json, "temporary", entry->is_temporary);
    jw_bool(&json, "live", entry->profile->ending == PROFILE_GROWING);
    jw_bool(&json, "can_stop", can_stop(exchange, entry));
    jw_int(&json, "bytes", (int64_t)entry->profile->ending_offset);
    if (!summary_write_members(&summary, &json))
        return error_no_memory(err);
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    return reply_finish(exchange, err);
}

bool get_view(struct exchange *exchange, struct error *err)
{
    SCOPED(catalogue_done) struct served_profile *entry = read_profile(exchange, err);
    const struct view *view = entry ? view_find(exchange->captures[1], err) : NULL;
    if (!view)
        return false;
    struct sink *out = reply_begin(exchange, view->media_type ? view->media_type : MEDIA_JSON);
    return view->answer(entry->profile, &exchange->params, out, err) && reply_finish(exchange, err);
}

static void name_download(struct exchange *exchange, const char *name, const char *suffix)
{
    char stem[LONGEST_FILE_STEM + 1] = "";
    const char *own_suffix = strstr(name, ".hearth");
    size_t length = own_suffix && own_suffix > name ? (size_t)(own_suffix - name) : strlen(name);
    for (size_t i = 0; i < length && i < LONGEST_FILE_STEM; i++)
        stem[i] = isalnum((unsigned char)name[i]) || strchr(".-", name[i]) ? name[i] : '_';
    reply_header(exchange, "Content-Disposition", "attachment; filename=\"%s%s\"", stem, suffix);
}

/* The export is spooled before it is sent, so that a slow client holds no lock and a failure still
 * gets its status. */
bool get_export(struct exchange *exchange, struct error *err)
{
    SCOPED(catalogue_done) struct served_profile *entry = read_profile(exchange, err);
    SCOPED(export_free) struct export_job job = { 0 };
    if (!entry || !export_parse(&job, exchange->captures[1], &exchange->params, err) ||
        !export_prepare(&job, entry->profile, err))
        return false;
    struct sink *out =
        reply_begin_spooled(exchange, job.format->media_type, job.format->gzipped, err);
    if (!out)
        return false;
    name_download(exchange, entry->name, job.format->suffix);
    return export_write(&job, out, err) ||
           error_prefix(err, "cannot write the export to the server's temporary folder");
}
