/* A label with a new value on every request would make roll-ups as large as their segments. So the
 * values of each key are counted, by the day of their arrival. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/profile/labels.h"
#include "server/history/bloom.h"
#include "server/history/internal.h"

#include <errno.h>

enum { MAX_KEYS = 1000, MAX_LABELS_OF_SEGMENT = 10000, MAX_REMEMBERED = 1 << 20 };

struct hashed_label {
    int64_t hash;
    const char *key;
};

typedef VEC(struct hashed_label) hashed_labels;

static bool add_hashes(hashed_labels *hashed, struct map *seen, const struct sample_labels *labels,
                       struct error *err)
{
    for (const struct label_pair *label = labels->lasting; label < labels->lasting + labels->count;
         label++) {
        uint64_t hash = hash_of_label(label->key, label->value);
        if (map_get(seen, hash) != MAP_ABSENT)
            continue;
        if (strlen(label->key) > MAX_LABEL_KEY_BYTES)
            return error_set(err, ERANGE, "a label's key has more than %d bytes: '%.80s...'",
                             MAX_LABEL_KEY_BYTES, label->key);
        if (hashed->count == MAX_LABELS_OF_SEGMENT)
            return error_set(err, ERANGE,
                             "the segment has more than %s distinct label values, such as those of "
                             "'%s'; leave out the labels that differ for each request",
                             count_text(MAX_LABELS_OF_SEGMENT).text, label->key);
        if (!map_put(seen, hash, 0) ||
            !vec_push(hashed, (struct hashed_label){ (int64_t)hash, label->key }))
            return error_no_memory(err);
    }
    return true;
}

static bool find_labels(hashed_labels *hashed, const struct profile *profile,
                        const struct label_pairs *sender, struct error *err)
{
    SCOPED(map_free) struct map seen = { 0 };
    for (label_set_id set = 0; set < profile->labels.count; set++) {
        struct sample_labels labels;
        sample_labels_find(&labels, profile, set, sender);
        if (!add_hashes(hashed, &seen, &labels, err))
            return false;
    }
    return true;
}

static void drop_counted(struct history *history, int64_t day, hashed_labels *hashed)
{
    size_t kept = 0;
    pthread_mutex_lock(&history->labels_lock);
    if (history->labels_day != day || history->counted_labels.count > MAX_REMEMBERED)
        map_free(&history->counted_labels);
    history->labels_day = day;
    vec_each(label, hashed)
        if (map_get(&history->counted_labels, (uint64_t)label->hash) == MAP_ABSENT)
            hashed->items[kept++] = *label;
    pthread_mutex_unlock(&history->labels_lock);
    hashed->count = kept;
}

static bool remember(struct history *history, const hashed_labels *hashed)
{
    bool is_remembered = true;
    pthread_mutex_lock(&history->labels_lock);
    vec_each(label, hashed)
        is_remembered =
            is_remembered && map_put(&history->counted_labels, (uint64_t)label->hash, 0);
    pthread_mutex_unlock(&history->labels_lock);
    return is_remembered;
}

static int compare_labels(const void *left, const void *right)
{
    const struct hashed_label *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : COMPARE(a->hash, b->hash);
}

static bool add_to_key(const struct history *history, struct session *session, int64_t day,
                       const char *key, int64_t more, struct error *err)
{
    session_run(session,
                "INSERT INTO history_label_keys VALUES (?, ?, ?) ON CONFLICT (day, key) "
                "DO UPDATE SET value_count = history_label_keys.value_count + excluded.value_count",
                VALUES(sql_int(day), sql_text(key), sql_int(more)));
    int64_t count = session_number(
        session, "SELECT value_count FROM history_label_keys WHERE day = ? AND key = ?",
        VALUES(sql_int(day), sql_text(key)));
    if ((uint64_t)count > history->options.max_label_values)
        return error_set(err, ERANGE,
                         "the label '%s' would have more than %s distinct values today; leave it "
                         "out, or raise the server's --max-label-values",
                         key, count_text((int64_t)history->options.max_label_values).text);
    if (count == more &&
        session_number(session, "SELECT count(*) FROM history_label_keys WHERE day = ?",
                       VALUES(sql_int(day))) > MAX_KEYS)
        return error_set(err, ERANGE,
                         "with '%s', segments would have more than %d label keys today; put what "
                         "varies in a label's value, not in its key",
                         key, MAX_KEYS);
    return true;
}

/* Every replica changes the rows in the same order, so none waits for another in a circle. */
static bool count_in_store(const struct history *history, int64_t day, hashed_labels *hashed,
                           struct error *err)
{
    vec_sort(hashed, compare_labels);
    SCOPED(session_end) struct session session = session_to_append(history->database);
    int64_t more = 0;
    vec_each(label, hashed) {
        more += session_run(&session,
                            "INSERT INTO history_label_values VALUES (?, ?) ON CONFLICT DO NOTHING",
                            VALUES(sql_int(day), sql_int(label->hash)));
        if (!more || (label != &vec_last(hashed) && strcmp(label[1].key, label->key) == 0))
            continue;
        if (!add_to_key(history, &session, day, label->key, more, err))
            return false;
        more = 0;
    }
    return session_commit(&session, err);
}

bool count_label_values(struct history *history, const struct profile *profile,
                        const struct label_pairs *sender, struct error *err)
{
    int64_t day = unix_ns_now() / NS_PER_DAY;
    SCOPED(vec_release) hashed_labels hashed = { 0 };
    if (!find_labels(&hashed, profile, sender, err))
        return false;
    drop_counted(history, day, &hashed);
    if (!hashed.count)
        return true;
    return count_in_store(history, day, &hashed, err) &&
           (remember(history, &hashed) || error_no_memory(err));
}

int64_t label_value_count(struct session *session, const char *key)
{
    return session_number(session, "SELECT max(value_count) FROM history_label_keys WHERE key = ?",
                          VALUES(sql_text(key)));
}

void forget_old_label_values(struct session *session)
{
    struct sql_value yesterday = sql_int(unix_ns_now() / NS_PER_DAY - 1);
    session_run(session, "DELETE FROM history_label_values WHERE day < ?", &yesterday);
    session_run(session, "DELETE FROM history_label_keys WHERE day < ?", &yesterday);
}
