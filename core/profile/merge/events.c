/* Events with the same name and unit are added up, and all others stay separate. Snapshots are
 * added up across hosts, but never over time. */
#include "core/base/buffer.h"
#include "core/profile/heap.h"
#include "core/profile/labels.h"
#include "core/profile/merge/parts.h"

#include <errno.h>
#include <string.h>

/* No value of these can stand for "unknown". */
enum { ALL_OR_NONE = SAMPLE_TIME | SAMPLE_CPU | SAMPLE_DURATION };

struct member {
    struct part *part;
    const struct event *event;
};

struct family {
    VEC(struct member) members;
};

typedef VEC(struct family) family_list;

static void families_free(family_list *families)
{
    vec_each(family, families)
        vec_free(&family->members);
    vec_free(families);
}

static const char *name_of(struct member member)
{
    return profile_string(member.part->copier.from, member.event->name);
}

static const char *unit_of(struct member member)
{
    return profile_string(member.part->copier.from, member.event->unit);
}

/* Two events of one name in one file sampled the same time twice, so they never add up. */
static bool join_family(family_list *families, struct member member)
{
    vec_each(family, families) {
        struct member last = vec_last(&family->members);
        if (last.part != member.part &&
            (last.event->kind == EVENT_SNAPSHOT) == (member.event->kind == EVENT_SNAPSHOT) &&
            strcmp(name_of(last), name_of(member)) == 0 &&
            strcmp(unit_of(last), unit_of(member)) == 0)
            return vec_push(&family->members, member);
    }
    return vec_push(families, (struct family){ 0 }) &&
           vec_push(&vec_last(families).members, member);
}

/* A query finds an event by its name alone. */
static string_id choose_name(struct merge *merge, struct member first)
{
    const struct profile *result = merge->builder.profile;
    string_id name = builder_string(&merge->builder, name_of(first));
    SCOPED(buffer_free) struct buffer longer = { 0 };
    vec_each(event, &result->events) {
        if (event->name != name || strcmp(profile_string(result, event->unit), unit_of(first)) == 0)
            continue;
        buffer_printf(&longer, "%s (%s)", name_of(first), unit_of(first));
        merge->builder.failed |= longer.failed;
        merge_notice(merge,
                     "The event %.200s of %.100s has another unit, so it is apart as %.400s.",
                     name_of(first), first.part->name, buffer_text(&longer));
        return builder_string(&merge->builder, buffer_text(&longer));
    }
    return name;
}

static void tell_lost_columns(struct merge *merge, struct member member, uint32_t lost)
{
    static const struct {
        uint32_t column;
        const char *name;
    } columns[] = { { SAMPLE_TIME, "times" },
                    { SAMPLE_CPU, "CPUs" },
                    { SAMPLE_DURATION, "durations" } };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (lost & columns[i].column)
            merge_notice(merge, "The samples of %.200s have no %s, since those of %.100s had none.",
                         name_of(member), columns[i].name, member.part->name);
}

static uint32_t choose_columns(struct merge *merge, const struct family *family)
{
    uint32_t columns = merge->labels_runs ? SAMPLE_LABELS : 0;
    vec_each(member, &family->members)
        columns |= member->event->columns;
    vec_each(member, &family->members) {
        uint32_t lost = member->event->samples.rows ? columns & ~member->event->columns : 0;
        tell_lost_columns(merge, *member, lost);
        columns &= ~(lost & ALL_OR_NONE);
    }
    if (!merge->is_one_host && family->members.count > 1 && (columns & SAMPLE_CPU)) {
        merge_notice(merge, "The samples have no CPUs, since they come from several hosts.");
        columns &= ~(uint32_t)SAMPLE_CPU;
    }
    return columns;
}

static struct event describe(struct merge *merge, const struct family *family)
{
    struct member first = family->members.items[0];
    struct event event = *first.event;
    event.samples = (struct samples){ 0 };
    event.name = choose_name(merge, first);
    event.unit = builder_string(&merge->builder, unit_of(first));
    event.columns = choose_columns(merge, family);
    vec_each(member, &family->members) {
        event.decimals = MAX(event.decimals, member->event->decimals);
        event.frequency = event.frequency == member->event->frequency ? event.frequency : 0;
        event.measure = event.measure == member->event->measure ? event.measure : MEASURES_OTHER;
        event.flags &= member->event->flags;
        event.period = event.period == member->event->period ? event.period : 0;
    }
    return event;
}

/* Gains and losses are added up apart, as queries need any sum to fit. */
static bool rescale(int64_t *weight, uint32_t more_decimals, int64_t sums[2])
{
    for (; more_decimals && *weight; more_decimals--)
        if (__builtin_mul_overflow(*weight, 10, weight))
            return false;
    return !__builtin_add_overflow(sums[*weight < 0], *weight, &sums[*weight < 0]);
}

static int64_t start_of(struct member member)
{
    return profile_fact_number(member.part->copier.from, FACT_START_UNIX_NS, 0);
}

static bool is_same_host(struct member a, struct member b)
{
    return strcmp(profile_fact_text(a.part->copier.from, FACT_HOST),
                  profile_fact_text(b.part->copier.from, FACT_HOST)) == 0;
}

/* Files that name no host count as one host. A file without a time counts as later than those
 * before it. */
static void keep_latest_snapshots(struct merge *merge, struct family *family)
{
    size_t kept = 0, count = family->members.count;
    struct member *members = family->members.items;
    for (size_t i = 0; i < count; i++) {
        size_t rival = 0;
        while (rival < kept && !is_same_host(members[rival], members[i]))
            rival++;
        if (rival == kept)
            members[kept++] = members[i];
        else if (!start_of(members[i]) || start_of(members[i]) >= start_of(members[rival]))
            members[rival] = members[i];
    }
    family->members.count = kept;
    if (kept < count)
        merge_notice(merge,
                     "%.200s is a snapshot, which cannot be added up over time, so only the latest "
                     "was kept: that of %.100s%s.",
                     name_of(members[0]), members[0].part->name,
                     kept > 1 ? ", and one for each other host" : "");
}

static bool add_family(struct merge *merge, struct family *family, struct error *err)
{
    /* Each run of a comparison has a heap of its own, under its label. */
    const struct event *first = family->members.items[0].event;
    if (first->kind == EVENT_SNAPSHOT && !(merge->labels_runs && event_is_of_heap(first)))
        keep_latest_snapshots(merge, family);
    if (first->measure == MEASURES_PEAK_BYTES && family->members.count > 1)
        merge_notice(merge, EVENT_PEAK_BYTES
                     " adds up the peak of each recording. A comparison shows their mean, and a "
                     "filter on the label run or on a process shows one.");
    struct event event = describe(merge, family);
    uint32_t index = builder_event(&merge->builder, event);
    int64_t sums[2] = { 0, 0 };
    if (family->members.count < merge->parts.count && event.measure == MEASURES_WALL_TIME)
        merge_notice(merge, "Not every file was recorded with --wall, and " EVENT_WALL_TIME
                            " shows only those that were.");
    vec_each(member, &family->members) {
        struct copier *copier = &member->part->copier;
        const struct samples *samples = &member->event->samples;
        for (size_t row = 0; row < samples->rows; row++) {
            struct sample sample = copy_sample(copier, samples, row);
            if (merge->labels_runs)
                sample.labels =
                    merge_labels_with_run(merge, member->part, samples_labels_at(samples, row));
            if (!rescale(&sample.weight, event.decimals - member->event->decimals, sums))
                return error_set(err, ERANGE,
                                 "with %.100s, the weights of %.100s add up to more than 63 bits "
                                 "hold at %u decimals; import that file by itself",
                                 member->part->name, name_of(*member), event.decimals);
            builder_sample(&merge->builder, index, &sample);
        }
    }
    return true;
}

bool merge_events(struct merge *merge, struct error *err)
{
    SCOPED(families_free) family_list families = { 0 };
    vec_each(part, &merge->parts)
        vec_each(event, &part->copier.from->events)
            if (!join_family(&families, (struct member){ part, event }))
                return error_no_memory(err);
    vec_each(family, &families)
        if (!add_family(merge, family, err))
            return false;
    return builder_check(&merge->builder, err);
}
