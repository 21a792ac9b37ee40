/* Snapshots are added up across senders, but never over time: only each sender's latest stays.
 * A merge takes the latest of those that match its filter. A roll-up cannot know the filter, so it
 * keeps the latest for each sender and set of labels. */
#include "core/base/text.h"
#include "core/history/sum/parts.h"

#include <inttypes.h>

/* Labels such as a version change while the sender stays the same, so they do not name it. */
void part_name_snapshot(const struct part *part, char *name, size_t size)
{
    const char *host = profile_fact_text(part->profile, FACT_HOST);
    uint64_t hash = label_pairs_get(part->sender, HOST_LABEL) ? 0 : hash_bytes(host, strlen(host));
    vec_each(label, &part->sender->all)
        if (is_instance_key(label->key) || starts_with(label->key, SERVICE_LABEL))
            hash = hash_mix(hash, hash_bytes(label->value, strlen(label->value)));
    snprintf(name, size, "%" PRIx64 ":%" PRId64, hash, part->start);
}

static const struct snapshot *snapshot_at(const struct sum *sum, uint32_t number)
{
    return (const struct snapshot *)sum->snapshots.entries.items[number].bytes;
}

static uint64_t hash_of_set(const struct sample_labels *labels)
{
    uint64_t hash = 0;
    for (const struct label_pair *pair = labels->lasting; pair < labels->lasting + labels->count;
         pair++)
        if (strcmp(pair->key, SNAPSHOT_LABEL) != 0)
            hash += hash_of_label(pair->key, pair->value);
    return hash;
}

static bool is_later(const struct snapshot *a, const struct snapshot *b)
{
    return a->time != b->time ? a->time > b->time : a->order > b->order;
}

uint32_t part_note_snapshot(struct part *part, uint32_t family, const struct sample_labels *labels)
{
    struct sum *sum = part->sum;
    char own[OWN_VALUE_SIZE] = "", *rest;
    const char *name = sample_labels_get(labels, SNAPSHOT_LABEL);
    if (part->sender)
        part_name_snapshot(part, own, sizeof own);
    struct snapshot snapshot = { .key = hash_mix(strtoull(name ? name : own, &rest, 16), family),
                                 .order = part->order };
    snapshot.time = *rest ? strtoll(rest + 1, NULL, 10) : 0;
    if (sum->options.is_rollup)
        snapshot.key = hash_mix(snapshot.key, hash_of_set(labels));
    uint32_t latest = map_get(&sum->latest_snapshots, snapshot.key);
    if (latest != MAP_ABSENT && is_later(snapshot_at(sum, latest), &snapshot))
        return SUPERSEDED;
    uint32_t number = interner_add(&sum->snapshots, &snapshot, sizeof snapshot);
    if (number != MAP_ABSENT && map_put(&sum->latest_snapshots, snapshot.key, number))
        return number;
    sum->builder.failed = true;
    return SUPERSEDED;
}

static bool is_latest(const struct sum *sum, uint32_t number)
{
    return map_get(&sum->latest_snapshots, snapshot_at(sum, number)->key) == number;
}

static void keep_rows_since(const struct sum *sum, const struct family *family, struct samples *s,
                            int64_t oldest)
{
    size_t kept = 0;
    for (size_t row = 0; row < s->rows; row++) {
        uint32_t number = family->snapshot_of_row.items[row];
        if (!is_latest(sum, number) || snapshot_at(sum, number)->time < oldest)
            continue;
#define MOVE_CELL(member, ...) \
    if (s->member)             \
        s->member[kept] = s->member[row];
        SAMPLE_COLUMNS(MOVE_CELL)
        kept++;
    }
    s->rows = kept;
}

static void tell_moment(struct sum *sum, const struct event *event, int64_t newest)
{
    char text[512];
    snprintf(text, sizeof text,
             "%.200s is a snapshot, which cannot be added up over time. It shows each sender's "
             "latest in the five minutes up to %s.",
             profile_string(sum->builder.profile, event->name), time_text(newest).text);
    builder_notice(&sum->builder, HISTORY_NOTICE, text, "");
}

/* A sender that has stopped, such as a replaced pod, must not be added to its successor. */
void sum_finish_snapshots(struct sum *sum)
{
    for (size_t i = 0; i < sum->families.count; i++) {
        const struct family *family = &sum->families.items[i];
        struct event *event = &sum->builder.profile->events.items[i];
        if (event->kind != EVENT_SNAPSHOT)
            continue;
        int64_t newest = 0;
        vec_each(number, &family->snapshot_of_row)
            if (is_latest(sum, *number))
                newest = MAX(newest, snapshot_at(sum, *number)->time);
        keep_rows_since(sum, family, &event->samples,
                        sum->options.is_rollup ? 0 : newest - SNAPSHOT_LIFE);
        if (newest && !sum->options.is_rollup)
            tell_moment(sum, event, newest);
    }
}
