/* Chooses the events that add up. CPU time is one event, whatever its senders call it and whichever
 * unit of time they use. Any other adds up with those of the same name, unit and kind. */
#include "core/base/text.h"
#include "core/history/sum/parts.h"
#include "core/profile/heap.h"

#include <errno.h>
#include <math.h>

#define LOSS_EVENT_PREFIX "@lost:"

/* No value of these can stand for "unknown". */
enum { ALL_OR_NONE = SAMPLE_TIME | SAMPLE_CPU | SAMPLE_DURATION };

bool is_loss_event(const struct profile *profile, const struct event *event, uint32_t *kind)
{
    const char *number = after_prefix(profile_string(profile, event->name), LOSS_EVENT_PREFIX);
    *kind = number ? (uint32_t)strtoul(number, NULL, 10) : 0;
    return number;
}

bool is_cpu_time(const struct profile *profile, const struct event *event)
{
    return event->measure == MEASURES_CPU_TIME && event->kind == EVENT_SAMPLED &&
           event_weight_ns(profile, event) > 0;
}

/* An event as the result would have it. */
struct candidate {
    struct event event;
    struct buffer name;
    const char *unit;
    bool is_cpu_time;
};

static void candidate_free(struct candidate *candidate)
{
    buffer_free(&candidate->name);
}

/* Two events of one profile that measure the same thing sampled the same time twice, so they never
 * add up. */
static void describe(struct candidate *c, const struct part *part, const struct event *event)
{
    const struct profile *profile = part->profile;
    const char *name = profile_string(profile, event->name);
    size_t namesakes = 0;
    c->event = *event;
    c->unit = profile_string(profile, event->unit);
    c->is_cpu_time = is_cpu_time(profile, event);
    for (const struct event *other = profile->events.items; part->sender && other < event;
         other++) {
        namesakes += strcmp(profile_string(profile, other->name), name) == 0;
        if (c->is_cpu_time && is_cpu_time(profile, other)) {
            c->is_cpu_time = false;
            c->event.measure = MEASURES_OTHER;
        }
    }
    if (part->sum->options.form == SUM_TOTALS && event->kind == EVENT_SNAPSHOT) {
        c->event.kind = EVENT_SAMPLED;
        buffer_add_text(&c->name, LEVEL_EVENT_PREFIX);
    }
    buffer_printf(&c->name, "%s%s", part->sender && name[0] == '@' ? "_" : "", name);
    if (namesakes)
        buffer_printf(&c->name, " #%zu", namesakes + 1);
    if (c->is_cpu_time) {
        c->unit = UNIT_NANOSECONDS;
        c->event.decimals = 0;
    }
}

/* A heap's snapshot that had times would be derived again, from allocations without their frees. */
static uint32_t columns_for(const struct sum *sum, const struct event *event)
{
    uint32_t own = event->columns;
    if (event->kind == EVENT_SNAPSHOT && event_is_of_heap(event))
        own &= ~(uint32_t)SAMPLE_TIME;
    if (sum->options.form == SUM_TOTALS)
        return SAMPLE_LABELS | SAMPLE_TIME;
    uint32_t columns = SAMPLE_LABELS | SAMPLE_COUNT | SAMPLE_THREAD;
    return sum->options.form == SUM_SAMPLES ? columns | own : columns;
}

/* A roll-up keeps each number of decimals apart, so that making one cannot overflow. */
static uint32_t find_family(struct sum *sum, struct candidate *c)
{
    SCOPED(buffer_free) struct buffer key = { 0 };
    if (!c->is_cpu_time)
        buffer_printf(&key, "%u %u %zu %s%s", c->event.kind,
                      sum->options.is_rollup ? c->event.decimals : 0, strlen(c->unit), c->unit,
                      buffer_text(&c->name));
    uint32_t index = interner_add(&sum->family_keys, buffer_text(&key), key.size);
    sum->builder.failed |= key.failed || c->name.failed || index == MAP_ABSENT;
    if (sum->builder.failed || index < sum->families.count)
        return index;
    struct event event = c->event;
    event.name = builder_string(&sum->builder, buffer_text(&c->name));
    event.unit = builder_string(&sum->builder, c->unit);
    event.columns = columns_for(sum, &event);
    event.samples = (struct samples){ 0 };
    builder_event(&sum->builder, event);
    sum->builder.failed |=
        !vec_push(&sum->families, (struct family){ .is_cpu_time = c->is_cpu_time });
    return index;
}

uint32_t sum_loss_family(struct sum *sum, uint32_t kind)
{
    SCOPED(candidate_free) struct candidate c = { .event.kind = EVENT_SAMPLED, .unit = UNIT_COUNT };
    buffer_printf(&c.name, LOSS_EVENT_PREFIX "%u", kind);
    return find_family(sum, &c);
}

static bool add_decimals(int64_t *weight, uint32_t count, struct error *err)
{
    for (; count; count--)
        if (__builtin_mul_overflow(*weight, 10, weight))
            return error_set(err, ERANGE,
                             "the weights of one event do not fit in 63 bits, since its senders "
                             "use very different fractions; choose one sender by its labels");
    return true;
}

bool route_event(struct part *part, const struct event *event, struct route *route,
                 struct error *err)
{
    struct sum *sum = part->sum;
    SCOPED(candidate_free) struct candidate c = { 0 };
    describe(&c, part, event);
    uint32_t index = find_family(sum, &c);
    if (!builder_check(&sum->builder, err))
        return false;
    struct family *family = &sum->families.items[index];
    struct event *total = &sum->builder.profile->events.items[index];
    family->inputs++;
    family->has_other_names |=
        strcmp(profile_string(sum->builder.profile, total->name), buffer_text(&c.name)) != 0;
    total->frequency = total->frequency == event->frequency ? total->frequency : 0;
    total->period = total->period == event->period ? total->period : 0;
    total->measure = total->measure == c.event.measure ? total->measure : MEASURES_OTHER;
    total->flags &= event->flags;
    for (size_t row = 0; c.event.decimals > total->decimals && row < total->samples.rows; row++)
        if (!add_decimals(&total->samples.weight[row], c.event.decimals - total->decimals, err))
            return false;
    total->decimals = MAX(total->decimals, c.event.decimals);
    *route = (struct route){ index, c.is_cpu_time ? event_weight_ns(part->profile, event) : 1,
                             total->decimals - c.event.decimals };
    return true;
}

bool route_weight(const struct route *route, int64_t *weight, struct error *err)
{
    static const long double limit = 9e18L;
    if (route->scale != 1)
        *weight = llroundl(fmaxl(fminl((long double)*weight * route->scale, limit), -limit));
    return add_decimals(weight, route->more_decimals, err);
}

static void drop_columns(struct event *event, uint32_t columns)
{
#define DROP_COLUMN(member, bit, ...) \
    if (columns & (bit)) {            \
        free(event->samples.member);  \
        event->samples.member = NULL; \
    }
    SAMPLE_COLUMNS(DROP_COLUMN)
    event->columns &= ~columns;
}

static void tell(struct sum *sum, const char *before, const struct event *event, const char *after)
{
    char text[512];
    snprintf(text, sizeof text, "%s%.200s%s", before,
             profile_string(sum->builder.profile, event->name), after);
    builder_notice(&sum->builder, HISTORY_NOTICE, text, "");
}

static void trim_columns(struct sum *sum, const struct family *family, struct event *event)
{
    if (!event->samples.rows)
        return;
    uint32_t lost = family->lacked_columns & ALL_OR_NONE;
    if (sum->options.form == SUM_SAMPLES && (lost & family->seen_columns & SAMPLE_TIME))
        tell(sum, "The samples of ", event, " have no times, since some senders give none.");
    if (sum->hosts.count > 1)
        lost |= SAMPLE_CPU;
    if (lost & SAMPLE_TIME)
        lost |= SAMPLE_DURATION;
    if (!(family->seen_columns & SAMPLE_THREAD))
        lost |= SAMPLE_THREAD;
    drop_columns(event, lost);
}

/* A query finds an event by its name alone. */
static void make_name_unique(struct sum *sum, struct event *event)
{
    const struct profile *profile = sum->builder.profile;
    for (const struct event *other = profile->events.items; other < event; other++) {
        if (other->name != event->name)
            continue;
        SCOPED(buffer_free) struct buffer longer = { 0 };
        buffer_printf(&longer, "%s (%s)", profile_string(profile, event->name),
                      event->kind == EVENT_SNAPSHOT && other->kind != EVENT_SNAPSHOT
                          ? "snapshot"
                          : profile_string(profile, event->unit));
        sum->builder.failed |= longer.failed;
        event->name = builder_string(&sum->builder, buffer_text(&longer));
    }
}

/* A profile opens on its first event. */
static void put_cpu_time_first(struct sum *sum)
{
    struct event *events = sum->builder.profile->events.items;
    for (size_t i = 1; i < sum->families.count; i++) {
        if (!sum->families.items[i].is_cpu_time)
            continue;
        struct event cpu_time = events[i];
        memmove(events + 1, events, i * sizeof *events);
        events[0] = cpu_time;
    }
}

void sum_finish_events(struct sum *sum)
{
    struct builder *builder = &sum->builder;
    for (size_t i = 0; i < sum->families.count; i++) {
        const struct family *family = &sum->families.items[i];
        struct event *event = &builder->profile->events.items[i];
        if (family->has_other_names)
            event->name = builder_string(builder, CPU_TIME_NAME);
        if (sum->options.form != SUM_TOTALS)
            trim_columns(sum, family, event);
        if (!sum->options.is_rollup && event->measure == MEASURES_WALL_TIME &&
            family->inputs < sum->inputs)
            tell(sum, "Not every sender used --wall, and ", event, " shows only those that did.");
    }
    if (sum->options.is_rollup)
        return;
    put_cpu_time_first(sum);
    vec_each(event, &builder->profile->events)
        make_name_unique(sum, event);
    if (builder->profile->events.count)
        return;
    struct event idle = { .name = builder_string(builder, CPU_TIME_NAME),
                          .columns = SAMPLE_TIME | SAMPLE_THREAD | SAMPLE_LABELS,
                          .measure = MEASURES_CPU_TIME };
    idle.unit = builder_string(builder, UNIT_NANOSECONDS);
    builder_event(builder, idle);
}
