#include "core/query/select/groups.h"

#include "core/profile/labels.h"

#include <errno.h>
#include <string.h>

bool label_columns_add(struct label_columns *columns, const char *name, size_t length,
                       size_t *index, struct error *err)
{
    size_t prefix = strlen(LABEL_COLUMN_PREFIX);
    if (length <= prefix || length >= sizeof columns->names[0])
        return error_set(err, EINVAL,
                         "label: must be followed by a key of up to %zu bytes, as in label:region",
                         sizeof columns->names[0] - prefix - 1);
    for (*index = 0; *index < columns->count; ++*index)
        if (strncmp(columns->names[*index], name, length) == 0 && !columns->names[*index][length])
            return true;
    if (columns->count == MAX_LABEL_COLUMNS)
        return error_set(err, EINVAL, "samples can be grouped by at most %d labels; leave some out",
                         MAX_LABEL_COLUMNS);
    memcpy(columns->names[*index], name, length);
    columns->names[columns->count++][length] = '\0';
    return true;
}

static bool set_label_values(struct group_key *key, struct label_grouping *labels,
                             const struct profile *profile, label_set_id set,
                             struct buffer *scratch)
{
    for (size_t i = 0; i < labels->columns.count; i++) {
        scratch->size = 0;
        labels_add_values(scratch, profile, set, label_column_key(&labels->columns, i));
        key->labels[i] = interner_add(&labels->values, scratch->data, scratch->size);
        if (scratch->failed || key->labels[i] == MAP_ABSENT)
            return false;
    }
    return true;
}

bool group_rows(const struct profile *profile, const struct spans *spans, unsigned grouping,
                struct label_grouping *labels, const u32_vec *rows, call_groups *groups,
                uint32_t *group_of_row)
{
    const struct event *event = spans->event;
    const thread_id *threads = grouping & ~GROUP_BY_CPU ? event->samples.thread : NULL;
    bool by_cpu = grouping & GROUP_BY_CPU && event->samples.cpu;
    const label_set_id *sets = labels->columns.count ? event->samples.labels : NULL;
    bool can_cache = !by_cpu || !sets; /* A key of the cache has room for two numbers. */
    SCOPED(interner_free) struct interner keys = { 0 };
    SCOPED(map_free) struct map cache = { 0 };
    SCOPED(buffer_free) struct buffer scratch = { 0 };
    vec_each(row, rows) {
        thread_id thread = threads ? threads[*row] : 0;
        uint32_t cpu = by_cpu ? spans_cpu(spans, *row) : 0;
        label_set_id set = sets ? sets[*row] : 0;
        uint64_t cache_key = pair_key(thread, cpu | set);
        uint32_t group = can_cache ? map_get(&cache, cache_key) : MAP_ABSENT;
        if (group == MAP_ABSENT) {
            struct group_key key = group_key_of(profile, grouping, thread, cpu);
            if (!set_label_values(&key, labels, profile, set, &scratch))
                return false;
            group = interner_add(&keys, &key, sizeof key);
            if (group == MAP_ABSENT || (can_cache && !map_put(&cache, cache_key, group)) ||
                (group == groups->count && !vec_push(groups, (struct call_group){ .key = key })))
                return false;
            groups->items[group].latest_thread = MAX(groups->items[group].latest_thread, thread);
        }
        group_of_row[*row] = group;
    }
    return true;
}

static const char *name_or_unknown(const struct profile *profile, string_id name)
{
    return name ? profile_string(profile, name) : "[unknown]";
}

const char *group_thread_name(const struct profile *profile, const struct call_group *group)
{
    return name_or_unknown(profile, profile->threads.items[group->latest_thread].name);
}

const char *group_program_name(const struct profile *profile, const struct call_group *group)
{
    return name_or_unknown(profile, group->key.program);
}
