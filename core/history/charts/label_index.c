#include "core/history/charts/label_index.h"

#include "core/history/charts/series.h"
#include "core/profile/labels.h"

#include <string.h>

/* These sort CPU time first. */
enum { CPU_TIME_MARK = '0', OTHER_MARK = '1', LEVEL_MARK = '2' };

void label_index_free(struct label_index *list)
{
    interner_free(&list->pairs);
    interner_free(&list->events);
}

static bool add_joined(struct interner *interner, struct buffer *text, const char *second)
{
    buffer_add(text, "", 1);
    buffer_add_text(text, second);
    bool is_added = !text->failed && interner_add(interner, text->data, text->size) != MAP_ABSENT;
    text->size = 0;
    return is_added;
}

static bool passes_other_keys(const struct label_index *list, struct sample_labels *labels,
                              size_t index)
{
    struct label_pair own = labels->lasting[index];
    const char *allowed = label_pairs_get(list->filter, own.key);
    labels->lasting[index].value = allowed ? allowed : own.value;
    bool passes = filter_judge(list->filter, labels->lasting, labels->count) == LABELS_MATCH;
    labels->lasting[index] = own;
    return passes;
}

static bool add_set(struct label_index *list, struct sample_labels *labels, struct buffer *text)
{
    for (size_t i = 0; i < labels->count; i++) {
        struct label_pair pair = labels->lasting[i];
        if (pair.key[0] == '@' || (list->key && strcmp(list->key, pair.key) != 0) ||
            (list->search && !strcasestr(pair.value, list->search)) ||
            !passes_other_keys(list, labels, i))
            continue;
        buffer_add_text(text, pair.key);
        if (!add_joined(&list->pairs, text, pair.value))
            return false;
    }
    return true;
}

static bool add_event(struct label_index *list, const struct profile *totals,
                      const struct event *event)
{
    const struct samples *s = &event->samples;
    int64_t start = profile_fact_number(totals, FACT_START_UNIX_NS, 0);
    SCOPED(buffer_free) struct buffer text = { 0 };
    SCOPED(vec_release) VEC(bool) is_seen = { 0 };
    bool is_selected = false;
    if (!vec_resize(&is_seen, totals->labels.count))
        return false;
    for (size_t row = 0; s->time && row < s->rows; row++) {
        label_set_id set = samples_labels_at(s, row);
        int64_t time = start + s->time[row];
        if (is_seen.items[set] || time < list->period.from || time >= list->period.to)
            continue;
        is_seen.items[set] = true;
        struct sample_labels labels;
        sample_labels_find(&labels, totals, set, NULL);
        is_selected |= filter_judge(list->filter, labels.lasting, labels.count) == LABELS_MATCH;
        if (!add_set(list, &labels, &text))
            return false;
    }
    struct totals_event own = totals_event_of(totals, event);
    int mark = own.is_level ? LEVEL_MARK : OTHER_MARK;
    buffer_printf(&text, "%c%s", own.is_cpu_time ? CPU_TIME_MARK : mark, own.name);
    return !is_selected || add_joined(&list->events, &text, own.unit);
}

bool label_index_add(struct label_index *list, const struct profile *totals)
{
    vec_each(event, &totals->events)
        if (!add_event(list, totals, event))
            return false;
    return true;
}

static const char *second_of(const struct interned *joined)
{
    return joined->bytes + strlen(joined->bytes) + 1;
}

static int compare_joined(const void *left, const void *right)
{
    const struct interned *a = left, *b = right;
    int order = strcmp(a->bytes, b->bytes);
    return order ? order : strverscmp(second_of(a), second_of(b));
}

void label_index_write(struct label_index *list, struct json_writer *json)
{
    vec_sort(&list->pairs.entries, compare_joined);
    vec_sort(&list->events.entries, compare_joined);
    const struct interned *pairs = list->pairs.entries.items;
    jw_array(json, "labels");
    for (size_t first = 0, end = 0; first < list->pairs.entries.count; first = end) {
        jw_object(json, NULL);
        jw_string(json, "key", pairs[first].bytes);
        jw_array(json, "values");
        for (; end < list->pairs.entries.count && strcmp(pairs[end].bytes, pairs[first].bytes) == 0;
             end++)
            if (end - first < list->max_values)
                jw_string(json, NULL, second_of(&pairs[end]));
        jw_end_array(json);
        jw_int(json, "count", (int64_t)(end - first));
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_array(json, "events");
    vec_each(joined, &list->events.entries) {
        struct totals_event event = { .name = joined->bytes + 1,
                                      .unit = second_of(joined),
                                      .is_level = joined->bytes[0] == LEVEL_MARK,
                                      .is_cpu_time = joined->bytes[0] == CPU_TIME_MARK };
        totals_event_write(&event, NULL, json);
    }
    jw_end_array(json);
}
