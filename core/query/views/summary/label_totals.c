#include "core/query/views/summary/label_totals.h"

#include "core/profile/labels.h"

#include <string.h>

/* Each event takes a pass over all values, so only this many are summed. */
enum { MAX_LISTED_EVENTS = 64 };

/* Numbers the distinct pairs of a key and a value. In the interner, each pair is one byte for the
 * index of the key, followed by the text of the value. */
struct label_index {
    const char *keys[MAX_LISTED_KEYS];
    size_t key_count;
    u32_vec pair_of_label;      /* MAP_ABSENT if the key is not listed */
    VEC(struct amount) amounts; /* by pair, for the current event */
};

static void label_index_free(struct label_index *index)
{
    vec_free(&index->pair_of_label);
    vec_free(&index->amounts);
}

/* Returns MAX_LISTED_KEYS if there are too many keys to list this one. */
static uint8_t find_key(struct label_index *index, const char *key)
{
    uint8_t at = 0;
    while (at < index->key_count && index->keys[at] != key)
        at++;
    if (at == index->key_count && at < MAX_LISTED_KEYS)
        index->keys[index->key_count++] = key;
    return at;
}

static bool index_labels(struct label_index *index, struct interner *pairs,
                         const struct profile *profile)
{
    SCOPED(buffer_free) struct buffer pair = { 0 };
    if (!vec_resize(&index->pair_of_label, profile->labels.count))
        return false;
    for (size_t id = 1; id < profile->labels.count; id++) {
        const struct sample_label *label = &profile->labels.items[id];
        uint8_t key = find_key(index, profile_string(profile, label->key));
        index->pair_of_label.items[id] = MAP_ABSENT;
        if (key == MAX_LISTED_KEYS)
            continue;
        pair.size = 0;
        buffer_add(&pair, &key, 1);
        label_add_value(&pair, profile, label);
        index->pair_of_label.items[id] = interner_add(pairs, pair.data, pair.size);
        if (pair.failed || index->pair_of_label.items[id] == MAP_ABSENT)
            return false;
    }
    return vec_resize(&index->amounts, pairs->entries.count);
}

static void offer_value(struct key_total *key, struct value_total value)
{
    size_t at = MIN(key->value_count, (size_t)MAX_LISTED_VALUES);
    key->value_count++;
    for (; at && key->top[at - 1].amount.weight < value.amount.weight; at--)
        if (at < MAX_LISTED_VALUES)
            key->top[at] = key->top[at - 1];
    if (at < MAX_LISTED_VALUES)
        key->top[at] = value;
}

/* Whether a later label of the set repeats this one, which must then not be counted. */
static bool is_repeated(const struct label_index *index, const struct profile *profile,
                        const struct sample_label *label)
{
    const uint32_t *pairs = index->pair_of_label.items;
    labels_each(later, profile, label->next) {
        if (later->key != label->key)
            break;
        if (pairs[later - profile->labels.items] == pairs[label - profile->labels.items])
            return true;
    }
    return false;
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct key_total *)left)->key, ((const struct key_total *)right)->key);
}

static bool sum_event(key_totals *result, struct label_index *index, const struct interner *pairs,
                      const struct profile *profile, const struct samples *samples)
{
    struct key_total keys[MAX_LISTED_KEYS] = { 0 };
    for (size_t row = 0; row < samples->rows; row++) {
        struct amount amount = { samples->weight[row], samples_count_at(samples, row) };
        uint64_t keys_seen = 0;
        labels_each(label, profile, samples->labels[row]) {
            uint32_t pair = index->pair_of_label.items[label - profile->labels.items];
            if (pair == MAP_ABSENT || is_repeated(index, profile, label))
                continue;
            amount_add(&index->amounts.items[pair], amount);
            uint8_t key = (uint8_t)pairs->entries.items[pair].bytes[0];
            if (!(keys_seen >> key & 1))
                amount_add(&keys[key].amount, amount);
            keys_seen |= UINT64_C(1) << key;
        }
    }
    for (size_t pair = 0; pair < index->amounts.count; pair++) {
        const char *bytes = pairs->entries.items[pair].bytes;
        if (amount_is_some(index->amounts.items[pair]))
            offer_value(&keys[(uint8_t)bytes[0]],
                        (struct value_total){ bytes + 1, index->amounts.items[pair] });
        index->amounts.items[pair] = (struct amount){ 0 };
    }
    for (size_t key = 0; key < index->key_count; key++) {
        keys[key].key = index->keys[key];
        if (keys[key].value_count && !vec_push(result, keys[key]))
            return false;
    }
    vec_sort(result, compare_keys);
    return true;
}

bool label_totals_build(struct label_totals *totals, const struct profile *profile)
{
    SCOPED(label_index_free) struct label_index index = { 0 };
    if (!vec_resize(&totals->by_event, profile->events.count) ||
        !index_labels(&index, &totals->values, profile))
        return false;
    size_t listed = 0;
    for (size_t i = 0; i < profile->events.count && listed < MAX_LISTED_EVENTS; i++) {
        const struct samples *samples = &profile->events.items[i].samples;
        if (!samples->labels)
            continue;
        if (!sum_event(&totals->by_event.items[i], &index, &totals->values, profile, samples))
            return false;
        listed++;
    }
    return true;
}

void label_totals_free(struct label_totals *totals)
{
    vec_each(keys, &totals->by_event)
        vec_free(keys);
    vec_free(&totals->by_event);
    interner_free(&totals->values);
}

static void write_amount(struct json_writer *json, const struct event *event, struct amount amount)
{
    jw_decimal(json, "weight", amount.weight, event->decimals);
    jw_int(json, "samples", amount.samples);
}

void key_totals_write(const key_totals *keys, const struct event *event, struct json_writer *json)
{
    jw_array(json, "labels");
    vec_each(key, keys) {
        jw_object(json, NULL);
        jw_string(json, "key", key->key);
        write_amount(json, event, key->amount);
        jw_int(json, "value_count", (int64_t)key->value_count);
        jw_array(json, "values");
        for (size_t i = 0; i < MIN(key->value_count, (size_t)MAX_LISTED_VALUES); i++) {
            jw_object(json, NULL);
            jw_string(json, "value", key->top[i].value);
            write_amount(json, event, key->top[i].amount);
            jw_end_object(json);
        }
        jw_end_array(json);
        jw_end_object(json);
    }
    jw_end_array(json);
}
