#include "core/history/labels.h"

#include "core/commands/credential_names.h"
#include "core/commands/credentials.h"
#include "core/profile/labels.h"

#include <errno.h>
#include <string.h>

enum { ROOM_FOR_OWN_KEYS = 3 }; /* a roll-up adds them to a set */

void label_pairs_free(struct label_pairs *pairs)
{
    vec_free(&pairs->all);
    interner_free(&pairs->texts);
}

static const char *keep_text(struct label_pairs *pairs, const char *text)
{
    uint32_t id = interner_add(&pairs->texts, text, strlen(text));
    return id == MAP_ABSENT ? NULL : pairs->texts.entries.items[id].bytes;
}

bool label_pairs_add(struct label_pairs *filter, const char *key, const char *value)
{
    struct label_pair pair = { .key = keep_text(filter, key) };
    pair.value = keep_text(filter, value);
    return pair.key && pair.value && vec_push(&filter->all, pair);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct label_pair *)left)->key, ((const struct label_pair *)right)->key);
}

/* Returns a string for the caller to free, or NULL. */
static char *mask_value(const char *key, const char *value)
{
    bool is_secret = is_secret_value(secrecy_of_name(key, strlen(key)), value, strlen(value));
    char *masked = is_secret ? strdup(CREDENTIAL_MASK) : mask_credentials(value);
    for (char *at = masked; at && (at = strchr(at, '\n'));)
        *at = ' ';
    return masked;
}

bool label_pairs_set(struct label_pairs *labels, const char *key, const char *value,
                     struct error *err)
{
    if (!key[0] || key[0] == '@' || strpbrk(key, "=\n") || strlen(key) > MAX_LABEL_KEY_BYTES)
        return error_set(
            err, EINVAL,
            "a label's key has 1 to %d bytes, without = or a leading @, unlike '%.80s'",
            MAX_LABEL_KEY_BYTES, key);
    if (!value[0])
        return true;
    SCOPED(free_pointer) char *masked = mask_value(key, value);
    if (!masked || !label_pairs_add(labels, key, masked))
        return error_no_memory(err);
    struct label_pair added = labels->all.items[--labels->all.count];
    vec_each(label, &labels->all) {
        if (strcmp(label->key, key) == 0) {
            *label = added;
            return true;
        }
    }
    if (labels->all.count == MAX_SENDER_LABELS)
        return error_set(err, EINVAL, "a segment takes at most %d labels; remove some",
                         MAX_SENDER_LABELS);
    labels->all.count++;
    vec_sort(&labels->all, compare_keys);
    return true;
}

bool label_pairs_parse(struct label_pairs *labels, const char *lines, struct error *err)
{
    SCOPED(free_pointer) char *copy = strdup(lines);
    if (!copy)
        return error_no_memory(err);
    for (char *rest = copy, *line; (line = strtok_r(rest, "\n", &rest));) {
        const char *key = strsep(&line, "=");
        if (!label_pairs_set(labels, key, line ? line : "", err))
            return false;
    }
    return true;
}

void label_pairs_print(const struct label_pairs *labels, struct buffer *out)
{
    vec_each(label, &labels->all)
        buffer_printf(out, "%s=%s\n", label->key, label->value);
}

static const char *value_among(const struct label_pair *labels, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(labels[i].key, key) == 0)
            return labels[i].value;
    return NULL;
}

const char *label_pairs_get(const struct label_pairs *pairs, const char *key)
{
    return value_among(pairs->all.items, pairs->all.count, key);
}

const char *sample_labels_get(const struct sample_labels *labels, const char *key)
{
    return value_among(labels->lasting, labels->count, key);
}

static bool is_listed(const char *key, const char *const *keys)
{
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys;
}

bool is_instance_key(const char *key)
{
    static const char *const keys[] = { HOST_LABEL, "hostname",  "instance",     "node",
                                        "pod",      "container", "container_id", NULL };
    return is_listed(key, keys);
}

bool has_instance_key(const struct label_pairs *pairs)
{
    vec_each(pair, &pairs->all)
        if (is_instance_key(pair->key))
            return true;
    return false;
}

static bool is_fleeting(const struct profile *profile, const struct sample_label *label)
{
    static const char *const keys[] = { "span_id", "trace_id", "profile_id", NULL };
    const char *key = profile_string(profile, label->key);
    return (label->flags & (LABEL_IS_NUMBER | LABEL_NAMES_THREAD)) || !key[0] || key[0] == '@' ||
           !label_value(profile, label)[0] || is_listed(key, keys);
}

void sample_labels_find(struct sample_labels *labels, const struct profile *profile,
                        label_set_id set, const struct label_pairs *sender)
{
    labels->count = labels->fleeting_count = 0;
    for (size_t i = 0; sender && i < sender->all.count; i++)
        labels->lasting[labels->count++] = sender->all.items[i];
    labels_each(label, profile, set) {
        struct label_pair pair = { profile_string(profile, label->key),
                                   label_value(profile, label) };
        if (sender && label_pairs_get(sender, pair.key))
            continue;
        if (sender && (is_fleeting(profile, label) || sample_labels_get(labels, pair.key) ||
                       labels->count >= MAX_LABELS - ROOM_FOR_OWN_KEYS))
            labels->fleeting[labels->fleeting_count++] = label;
        else
            labels->lasting[labels->count++] = pair;
    }
}

static bool allows_value(const struct label_pairs *filter, const char *key, const char *value)
{
    vec_each(wanted, &filter->all)
        if (wanted->key == key && strcmp(wanted->value, value) == 0) /* keys are interned */
            return true;
    return false;
}

enum label_verdict filter_judge(const struct label_pairs *filter, const struct label_pair *labels,
                                size_t count)
{
    enum label_verdict verdict = LABELS_MATCH;
    const char *judged = NULL;
    for (size_t i = 0; filter && i < filter->all.count; i++) {
        const char *key = filter->all.items[i].key;
        if (key == judged)
            continue;
        judged = key;
        const char *value = value_among(labels, count, key);
        if (allows_value(filter, key, value ? value : ""))
            continue;
        if (value)
            return LABELS_DIFFER;
        verdict = LABELS_LACK_KEYS;
    }
    return verdict;
}

uint64_t hash_of_label(const char *key, const char *value)
{
    return hash_mix(hash_bytes(key, strlen(key)), hash_bytes(value, strlen(value)));
}

uint32_t leaf_shard_of(const char *value)
{
    return (uint32_t)(hash_bytes(value, strlen(value)) >> (64 - SHARD_DEPTH)) | 1U << SHARD_DEPTH;
}
