/* The routes that add to a history, merge a part of it, and chart it. */
#include "core/base/io.h"
#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/profile/file/writer.h"
#include "core/query/select/time_range.h"
#include "server/routes/handlers.h"

#include <errno.h>

enum { MAX_FILTER_VALUES = 200, MAX_NAME_OF_LABELS = 160 };
enum { DEFAULT_BINS = 400, DEFAULT_FUNCTION_BINS = 100, MAX_BINS = 4000 };
enum { DEFAULT_LINES = 10, MAX_LINES = 200, DEFAULT_VALUES = 100, MAX_VALUES = 100000 };

static const char *const detail_names[] = { "any", "samples", "hosts", "stacks", NULL };

static bool convert_segment(struct exchange *exchange, struct buffer *bytes, struct error *err)
{
    SCOPED(slot_release) struct work_slot slot = { 0 };
    return exchange_wait_for_slot(exchange, &slot, QUEUE_SEGMENT, err) &&
           convert_to_memory(&exchange->site->converter, exchange->upload_fd, bytes, err);
}

bool post_segment(struct exchange *exchange, struct error *err)
{
    struct history *history = exchange->site->history;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    struct segment_id id;
    bool existed;
    if (!params_refuse_rest(&exchange->params, err) || !history_check_writable(history, err))
        return false;
    if (exchange->upload_fd < 0)
        return error_set(err, EINVAL, "the file is empty; send a segment as the request's body");
    if (!convert_segment(exchange, &bytes, err))
        return false;
    exchange_drop_upload(exchange);
    if (!history_add_segment(history, &bytes, &id, &existed, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    exchange->reply.status = existed ? 200 : 201;
    jw_string(&json, "id", id.text);
    jw_bool(&json, "existed", existed);
    return reply_end_object(exchange, &json, err);
}

static void query_free(struct history_query *query)
{
    label_pairs_free(&query->filter);
}

/* A NULL text leaves the bound open. */
static bool parse_time(const char *key, const char *text, int64_t *time, struct error *err)
{
    if (!text)
        return true;
    if (!unix_time_parse(text, time))
        return error_set(
            err, EINVAL,
            "%s takes a time as in 2026-03-01T03:12:00Z, or Unix seconds, not '%.100s'", key, text);
    *time = MAX(*time, 1);
    return true;
}

static bool parse_period(struct period *period, const char *from, const char *to, struct error *err)
{
    if (!parse_time("from", from, &period->from, err) || !parse_time("to", to, &period->to, err))
        return false;
    if (period->from > LATEST_SEGMENT_START)
        return error_set(err, EINVAL, "from is after 2100; Unix times are in seconds here");
    period->to = MIN(period->to, LATEST_SEGMENT_START + LONGEST_SEGMENT);
    return !to || period->from < period->to || error_set(err, EINVAL, "from must be before to");
}

static bool add_filter(struct label_pairs *filter, const char *key, const char *value,
                       struct error *err)
{
    if (!key[0] || key[0] == '@')
        return error_set(err, EINVAL, "'%.100s' is not the key of a label", key);
    if (filter->all.count == MAX_FILTER_VALUES)
        return error_set(err, EINVAL, "a query takes at most %d label values", MAX_FILTER_VALUES);
    return label_pairs_add(filter, key, value) || error_no_memory(err);
}

static bool take_query(struct history_query *query, struct params *params, struct error *err)
{
    for (const char *text; (text = params_next(params, "label"));) {
        const char *equals = strchr(text, '=');
        if (!equals)
            return error_set(err, EINVAL, "label takes KEY=VALUE, not '%.100s'", text);
        SCOPED(free_pointer) char *key = strndup(text, (size_t)(equals - text));
        if (!key)
            return error_no_memory(err);
        if (!add_filter(&query->filter, key, equals + 1, err))
            return false;
    }
    const char *from = params_text(params, "from", NULL);
    return parse_period(&query->period, from, params_text(params, "to", NULL), err);
}

static bool refuse_merge_body(struct error *err)
{
    return error_set(err, EINVAL,
                     "the body must be JSON of the form {\"labels\": {\"service\": \"api\"}, "
                     "\"from\": \"2026-03-01T03:12:00Z\", \"to\": \"2026-03-01T03:13:00Z\"}, and "
                     "may have \"detail\": \"samples\", \"hosts\" or \"stacks\"");
}

static bool parse_labels(struct label_pairs *filter, const struct json *labels, struct error *err)
{
    if (labels && json_kind(labels) != JSON_KIND_OBJECT)
        return refuse_merge_body(err);
    json_each_key(key, labels) {
        const struct json *values = json_next(key);
        bool is_list = json_kind(values) == JSON_KIND_ARRAY;
        const struct json *value = is_list ? json_first(values) : values;
        do {
            if (!json_as_string(value))
                return error_set(err, EINVAL,
                                 "the label '%.100s' takes a string, or an array of strings",
                                 json_as_string(key));
            if (!add_filter(filter, json_as_string(key), json_as_string(value), err))
                return false;
            value = is_list ? json_next(value) : NULL;
        } while (value);
    }
    return true;
}

static const char *time_of(const struct json *value)
{
    const char *text = json_as_string(value) ? json_as_string(value) : json_as_number(value);
    return value && !text ? "" : text;
}

/* This is strict, because a misspelt key would merge more than was meant. */
static bool parse_merge(struct history_query *query, enum merge_detail *detail, struct buffer *text,
                        struct error *err)
{
    SCOPED(buffer_free) struct buffer values = { 0 };
    const struct json *body = json_parse(&values, text);
    if (!json_has_only(body, (const char *[]){ "labels", "from", "to", "detail", NULL }))
        return refuse_merge_body(err);
    const char *wanted = json_get(body, "detail") ? json_text(body, "detail") : detail_names[0];
    for (*detail = 0; detail_names[*detail] && strcmp(detail_names[*detail], wanted) != 0;)
        ++*detail;
    if (!detail_names[*detail])
        return refuse_merge_body(err);
    return parse_labels(&query->filter, json_get(body, "labels"), err) &&
           parse_period(&query->period, time_of(json_get(body, "from")),
                        time_of(json_get(body, "to")), err);
}

static bool name_merge(struct entry *entry, const struct label_pairs *filter, struct period period,
                       struct error *err)
{
    SCOPED(buffer_free) struct buffer labels = { 0 };
    SCOPED(buffer_free) struct buffer name = { 0 };
    vec_each(label, &filter->all)
        buffer_printf(&labels, "%s%s=%s", labels.size ? " " : "", label->key, label->value);
    add_printable(&name, labels.size ? buffer_text(&labels) : "Everything", MAX_NAME_OF_LABELS);
    buffer_printf(&name, ", %s to %s", time_text(period.from).text, time_text(period.to).text);
    return labels.failed || name.failed ? error_no_memory(err)
                                        : entry_set(&entry->name, buffer_text(&name), err);
}

/* The name may be cut short, so the viewer finds its way back to the history by these lines. */
static bool note_filter(struct entry *entry, const struct label_pairs *filter, struct error *err)
{
    SCOPED(buffer_free) struct buffer lines = { 0 };
    label_pairs_print(filter, &lines);
    return lines.failed ? error_no_memory(err) : entry_set(&entry->notes, buffer_text(&lines), err);
}

/* The digest is not the file's own, so that an upload of that file is no duplicate of it. */
static bool keep_merge(struct site *site, const struct profile *profile, struct entry *entry,
                       struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    SCOPED(close_fd) int fd = store_temp_file(site->catalogue.store, err);
    struct digest digest;
    bool existed;
    if (fd < 0 || !profile_encode(profile, &bytes, err))
        return false;
    if (!write_all(fd, bytes.data, bytes.size))
        return error_errno(err, "cannot write the merge");
    if (!digest_of_file(&digest, fd, err))
        return false;
    bytes.size = 0;
    buffer_printf(&bytes, "%s %s", digest.text, entry->name);
    return digest_of_text(&digest, buffer_text(&bytes), err) &&
           store_renew_duplicate(site->catalogue.store, &digest, entry, &existed, err) &&
           (existed || catalogue_add_merge(&site->catalogue, entry, profile, fd, &digest, err));
}

static void merge_free(struct history_merge *merge)
{
    profile_free(merge->profile);
}

static bool reply_merge(struct exchange *exchange, const struct history_merge *merge,
                        struct short_id id, struct error *err)
{
    struct json_writer json = reply_begin_created(exchange, id);
    jw_string(&json, "from", time_text(merge->period.from).text);
    jw_string(&json, "to", time_text(merge->period.to).text);
    jw_bool(&json, "exact", merge->is_exact);
    jw_string(&json, "detail", detail_names[merge->detail]);
    bool is_empty = true;
    vec_each(event, &merge->profile->events)
        is_empty &= !event->samples.rows;
    jw_bool(&json, "empty", is_empty);
    jw_array(&json, "notices");
    vec_each(notice, &merge->profile->notices)
        if (starts_with(profile_string(merge->profile, notice->kind), "history"))
            jw_string(&json, NULL, profile_string(merge->profile, notice->text));
    jw_end_array(&json);
    return reply_end_object(exchange, &json, err);
}

bool post_merge(struct exchange *exchange, struct error *err)
{
    struct site *site = exchange->site;
    SCOPED(query_free) struct history_query query = { 0 };
    SCOPED(slot_release) struct work_slot slot = { 0 };
    SCOPED(merge_free) struct history_merge merge = { 0 };
    SCOPED(entry_free) struct entry entry = { 0 };
    enum merge_detail detail = DETAIL_ANY;
    return params_refuse_rest(&exchange->params, err) &&
           parse_merge(&query, &detail, &exchange->body, err) &&
           exchange_wait_for_slot(exchange, &slot, QUEUE_HISTORY, err) &&
           history_merge(site->history, &query, detail, &merge, err) &&
           name_merge(&entry, &query.filter, merge.period, err) &&
           note_filter(&entry, &query.filter, err) &&
           entry_set(&entry.added_by, exchange->token.name, err) &&
           keep_merge(site, merge.profile, &entry, err) &&
           history_expire_merges(site->history, err) &&
           reply_merge(exchange, &merge, entry.id, err);
}

bool get_history(struct exchange *exchange, struct error *err)
{
    if (!params_refuse_rest(&exchange->params, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    return history_write_extent(exchange->site->history, &json, err) &&
           reply_end_object(exchange, &json, err);
}

bool get_history_series(struct exchange *exchange, struct error *err)
{
    struct params *params = &exchange->params;
    SCOPED(query_free) struct history_query query = { 0 };
    SCOPED(slot_release) struct work_slot slot = { 0 };
    struct chart_options options = { .event = params_text(params, "event", NULL),
                                     .max_lines = DEFAULT_LINES };
    options.split = params_text(params, "split", NULL);
    options.function = params_text(params, "function", NULL);
    options.max_bins = options.function ? DEFAULT_FUNCTION_BINS : DEFAULT_BINS;
    if (!take_query(&query, params, err) || !params_flag(params, "self", &options.only_self, err) ||
        !params_integer(params, "bins", 2, MAX_BINS, &options.max_bins, err) ||
        !params_integer(params, "lines", 1, MAX_LINES, &options.max_lines, err) ||
        !params_refuse_rest(params, err) ||
        !exchange_wait_for_slot(exchange, &slot, QUEUE_HISTORY, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    return history_write_series(exchange->site->history, &query, &options, &json, err) &&
           reply_end_object(exchange, &json, err);
}

bool get_history_labels(struct exchange *exchange, struct error *err)
{
    struct params *params = &exchange->params;
    SCOPED(query_free) struct history_query query = { 0 };
    SCOPED(slot_release) struct work_slot slot = { 0 };
    struct label_search search = { .key = params_text(params, "key", NULL),
                                   .max_values = DEFAULT_VALUES };
    search.text = params_text(params, "contains", NULL);
    if (!take_query(&query, params, err) ||
        !params_integer(params, "limit", 0, MAX_VALUES, &search.max_values, err) ||
        !params_refuse_rest(params, err) ||
        !exchange_wait_for_slot(exchange, &slot, QUEUE_HISTORY, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    return history_write_labels(exchange->site->history, &query, &search, &json, err) &&
           reply_end_object(exchange, &json, err);
}

bool post_roll_up(struct exchange *exchange, struct error *err)
{
    if (!params_refuse_rest(&exchange->params, err) ||
        !history_catch_up(exchange->site->history, err))
        return false;
    struct json_writer json = reply_begin_object(exchange);
    return history_write_sizes(exchange->site->history, &json, err) &&
           reply_end_object(exchange, &json, err);
}
