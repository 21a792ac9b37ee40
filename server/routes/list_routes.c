/* The routes that list profiles and change what is said of one. */
#include "core/base/json_parse.h"
#include "server/profiles/entries.h"
#include "server/profiles/retention.h"
#include "server/routes/handlers.h"

#include <errno.h>
#include <jansson.h>

enum { USUAL_PAGE = 100, LARGEST_PAGE = 1000 };

static void write_entry(struct json_writer *json, const struct entry *entry,
                        const struct site *site)
{
    jw_object(json, NULL);
    jw_string(json, "id", entry->id.text);
    jw_string(json, "name", entry->name);
    jw_bool(json, "temporary", entry->is_temporary);
    jw_string(json, FACT_COMMAND, entry->command);
    jw_string(json, FACT_HOST, entry->host);
    if (entry->start_unix_ns)
        jw_int(json, FACT_START_UNIX_NS, entry->start_unix_ns);
    if (entry->duration_ns)
        jw_int(json, FACT_DURATION_NS, entry->duration_ns);
    jw_int(json, "samples", entry->samples);
    jw_int(json, "bytes", entry->bytes);
    entry_write_remarks(entry, retention_deadline(entry, site->retention_seconds), json);
    jw_end_object(json);
}

static bool parse_order(struct list_query *query, struct params *params, struct error *err)
{
    static const char *const orders[] = {
        [BY_ADDED] = "added",       [BY_NAME] = "name",       [BY_START] = "recorded",
        [BY_DURATION] = "duration", [BY_SAMPLES] = "samples", [BY_BYTES] = "bytes",
        [BY_HOST] = "host",         [BY_COMMAND] = "command", NULL,
    };
    static const char *const directions[] = { "asc", "desc", NULL };
    unsigned order = BY_ADDED, direction = 0;
    if (!params_choice(params, "sort", orders, &order, err) ||
        !params_choice(params, "order", directions, &direction, err))
        return false;
    query->order = order;
    query->descending = direction;
    return true;
}

bool get_profiles(struct exchange *exchange, struct error *err)
{
    struct params *params = &exchange->params;
    SCOPED(search_release) struct search *search = NULL;
    SCOPED(entry_free) struct entry wanted = { 0 };
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    struct list_query query = { .limit = USUAL_PAGE };
    if (!params_integer(params, "offset", 0, UINT32_MAX, &query.offset, err) ||
        !params_integer(params, "limit", 0, LARGEST_PAGE, &query.limit, err) ||
        !search_parse(&search, params, err) || !entry_take_labels(&wanted, params, err) ||
        !parse_order(&query, params, err) || !params_refuse_rest(params, err))
        return false;
    query.search = search;
    query.labels = wanted.labels;
    if (!catalogue_list(&exchange->site->catalogue, &query, &page, err))
        return false;
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    jw_object(&json, NULL);
    jw_array(&json, "profiles");
    vec_each(entry, &page.entries)
        write_entry(&json, entry, exchange->site);
    jw_end_array(&json);
    jw_int(&json, "total", page.total);
    jw_end_object(&json);
    sink_char(json.sink, '\n');
    return reply_finish(exchange, err);
}

static bool refuse_body(struct error *err)
{
    return error_set(err, EINVAL,
                     "the body must be a JSON object with any of \"name\", \"notes\" and "
                     "\"labels\": {\"KEY\": \"VALUE\" or null}");
}

static bool take_labels(struct entry *changes, json_t *labels, struct error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach(labels, key, value)
    {
        if (!json_is_string(value) && !json_is_null(value))
            return refuse_body(err);
        if (!entry_take_label(changes, key, json_is_null(value) ? "" : json_string_value(value),
                              err))
            return false;
    }
    return true;
}

static bool parse_changes(struct entry *changes, struct buffer *text, struct error *err)
{
    json_auto_t *body = json_parse(buffer_text(text), text->size, 0, NULL);
    const char *name = NULL, *notes = NULL;
    json_t *labels = NULL;
    if (json_unpack(body, "{s?s, s?s, s?o !}", "name", &name, "notes", &notes, "labels", &labels) !=
            0 ||
        (labels && !json_is_object(labels)))
        return refuse_body(err);
    return (!name || entry_take_name(changes, name, err)) &&
           (!notes || entry_take_notes(changes, notes, err)) && take_labels(changes, labels, err);
}

bool patch_profile(struct exchange *exchange, struct error *err)
{
    struct store *store = exchange->site->catalogue.store;
    SCOPED(entry_free) struct entry changes = { 0 };
    SCOPED(entry_free) struct entry entry = { 0 };
    if (!params_refuse_rest(&exchange->params, err) ||
        !parse_changes(&changes, &exchange->body, err) ||
        !store_change(store, exchange->captures[0], &changes, err) ||
        !store_get(store, exchange->captures[0], &entry, err))
        return false;
    struct json_writer json = { .sink = reply_begin(exchange, MEDIA_JSON) };
    write_entry(&json, &entry, exchange->site);
    sink_char(json.sink, '\n');
    return reply_finish(exchange, err);
}
