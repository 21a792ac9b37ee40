/* The routes that list profiles and change their names, notes and labels. */
#include "core/base/json_reader.h"
#include "core/query/views/reply/paging.h"
#include "server/profiles/entries.h"
#include "server/profiles/retention.h"
#include "server/routes/handlers.h"

#include <errno.h>

enum { MAX_PAGE_ROWS = 1000 };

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
    entry_write_metadata(entry, retention_deadline(entry, site->retention_seconds), json);
    jw_end_object(json);
}

static bool parse_order(struct list_query *query, struct params *params, struct error *err)
{
    static const char *const orders[] = {
        [BY_ADDED] = "added",       [BY_NAME] = "name",       [BY_START] = "recorded",
        [BY_DURATION] = "duration", [BY_SAMPLES] = "samples", [BY_BYTES] = "bytes",
        [BY_HOST] = "host",         [BY_COMMAND] = "command", NULL,
    };
    unsigned order = BY_ADDED;
    enum sort_order direction;
    if (!params_choice(params, "sort", orders, &order, err) ||
        !sort_order_parse(&direction, params, ORDER_ASCENDING, err))
        return false;
    query->order = order;
    query->descending = direction == ORDER_DESCENDING;
    return true;
}

bool get_profiles(struct exchange *exchange, struct error *err)
{
    struct params *params = &exchange->params;
    SCOPED(search_release) struct search *search = NULL;
    SCOPED(entry_free) struct entry wanted = { 0 };
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    struct list_query query = { 0 };
    struct paging paging;
    if (!paging_parse(&paging, params, DEFAULT_PAGE_ROWS, MAX_PAGE_ROWS, err) ||
        !search_parse(&search, params, err) || !entry_take_labels(&wanted, params, err) ||
        !parse_order(&query, params, err) || !params_refuse_rest(params, err))
        return false;
    query.offset = paging.offset;
    query.limit = paging.limit;
    query.search = search;
    query.labels = wanted.labels;
    if (!catalogue_list(&exchange->site->catalogue, &query, &page, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    jw_array(&json, "profiles");
    vec_each(entry, &page.entries)
        write_entry(&json, entry, exchange->site);
    jw_end_array(&json);
    jw_int(&json, "total", page.total);
    return reply_end_object(exchange, &json, err);
}

static bool refuse_body(struct error *err)
{
    return error_set(err, EINVAL,
                     "the body must be a JSON object with any of \"name\", \"notes\", "
                     "\"labels\": {\"KEY\": \"VALUE\" or null} and \"if_revision\": NUMBER");
}

static bool take_labels(struct entry *changes, const struct json *labels, struct error *err)
{
    if (json_kind(labels) != JSON_KIND_OBJECT)
        return refuse_body(err);
    json_each_key(key, labels) {
        const struct json *value = json_next(key);
        const char *text = json_kind(value) == JSON_KIND_NULL ? "" : json_as_string(value);
        if (!text)
            return refuse_body(err);
        if (!entry_take_label(changes, json_as_string(key), text, err))
            return false;
    }
    return true;
}

static bool take_change(struct entry *changes, const char *key, const struct json *value,
                        struct error *err)
{
    const char *text = json_as_string(value);
    if (strcmp(key, "labels") == 0)
        return take_labels(changes, value, err);
    if (strcmp(key, "if_revision") == 0) {
        changes->revision = json_as_whole(value, 0);
        return changes->revision > 0 ||
               error_set(err, EINVAL, "if_revision takes the profile's revision, a number from 1");
    }
    if (text && strcmp(key, "name") == 0)
        return entry_take_name(changes, text, err);
    if (text && strcmp(key, "notes") == 0)
        return entry_take_notes(changes, text, err);
    return refuse_body(err);
}

static bool parse_changes(struct entry *changes, const struct buffer *text, struct error *err)
{
    SCOPED(buffer_free) struct buffer values = { 0 };
    const struct json *body = json_parse(&values, text);
    if (json_kind(body) != JSON_KIND_OBJECT)
        return refuse_body(err);
    json_each_key(key, body)
        if (!take_change(changes, json_as_string(key), json_next(key), err))
            return false;
    return true;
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
