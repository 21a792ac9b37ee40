#include "server/pyroscope/events.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/history/sum/options.h"
#include "core/profile/event_names.h"

#include <errno.h>
#include <math.h>

enum form { SUMMED, SNAPSHOT, TIMER_SAMPLES };

struct folded_type {
    const char *suffix;
    const char *units; /* the parameter that means the same, or NULL */
    const char *event, *unit;
    enum form form;
};

/* The events are named as those of the same type in pprof are. */
static const struct folded_type types[] = {
    { "cpu", "samples", CPU_TIME_NAME, UNIT_NANOSECONDS, TIMER_SAMPLES },
    { "itimer", NULL, CPU_TIME_NAME, UNIT_NANOSECONDS, TIMER_SAMPLES },
    { "wall", NULL, "wall/nanoseconds", UNIT_NANOSECONDS, TIMER_SAMPLES },
    { "alloc_objects", "objects", "alloc_objects/count", UNIT_COUNT, SUMMED },
    { "alloc_space", "bytes", "alloc_space/bytes", UNIT_BYTES, SUMMED },
    { "inuse_objects", "objects", "inuse_objects/count", UNIT_COUNT, SNAPSHOT },
    { "inuse_space", "bytes", "inuse_space/bytes", UNIT_BYTES, SNAPSHOT },
    { "goroutines", "goroutines", "goroutines/count", UNIT_COUNT, SNAPSHOT },
    { "lock_count", "lock_samples", "lock_count/count", UNIT_COUNT, SUMMED },
    { "lock_duration", "lock_nanoseconds", "lock_duration/nanoseconds", UNIT_NANOSECONDS, SUMMED },
    { "mutex_count", NULL, "mutex_count/count", UNIT_COUNT, SUMMED },
    { "mutex_duration", NULL, "mutex_duration/nanoseconds", UNIT_NANOSECONDS, SUMMED },
    { "block_count", NULL, "block_count/count", UNIT_COUNT, SUMMED },
    { "block_duration", NULL, "block_duration/nanoseconds", UNIT_NANOSECONDS, SUMMED },
    { "alloc_in_new_tlab_objects", NULL, "alloc_in_new_tlab_objects/count", UNIT_COUNT, SUMMED },
    { "alloc_in_new_tlab_bytes", NULL, "alloc_in_new_tlab_bytes/bytes", UNIT_BYTES, SUMMED },
    { "alloc_outside_tlab_objects", NULL, "alloc_outside_tlab_objects/count", UNIT_COUNT, SUMMED },
    { "alloc_outside_tlab_bytes", NULL, "alloc_outside_tlab_bytes/bytes", UNIT_BYTES, SUMMED },
    { "live", NULL, "live/count", UNIT_COUNT, SNAPSHOT },
    { "exceptions", "exceptions", "exceptions/count", UNIT_COUNT, SUMMED },
};
static const struct folded_type *const cpu_samples = &types[0];

static bool is_average(const char *aggregation)
{
    return strcmp(aggregation, "average") == 0 || strcmp(aggregation, "avg") == 0;
}

const struct folded_type *folded_type_named(const char *suffix)
{
    for (const struct folded_type *type = types; type < types + COUNT_OF(types); type++)
        if (strcmp(type->suffix, suffix) == 0)
            return type;
    return NULL;
}

const struct folded_type *folded_type_of_units(const char *units, const char *aggregation,
                                               struct error *err)
{
    const struct folded_type *found = NULL;
    for (const struct folded_type *type = types; type < types + COUNT_OF(types); type++)
        if (type->units && strcmp(type->units, units) == 0 &&
            (!found || (type->form == SNAPSHOT) == is_average(aggregation)))
            found = type;
    if (!found)
        error_set(err, EINVAL,
                  "units takes samples, objects, bytes, goroutines, lock_samples, "
                  "lock_nanoseconds or exceptions, not '%.100s'",
                  units);
    return found;
}

bool refuse_cumulative(struct error *err)
{
    return error_set(err, EINVAL,
                     "this profile counts from its program's start, so adding it to the last would "
                     "count twice; update the SDK to one that sends differences");
}

/* Each row's weight is a number of samples, and becomes the time that they stand for. */
static bool weigh_samples(struct builder *builder, struct event *event, uint32_t rate,
                          struct error *err)
{
    struct samples *s = &event->samples;
    for (size_t row = 0; row < s->rows; row++) {
        long double count = (long double)s->weight[row] / powl(10, event->decimals);
        if (count < 0 || count > UINT32_MAX)
            return error_set(err, EINVAL,
                             "%Lg cannot be a count of samples; say what it measures with units",
                             count);
        s->weight[row] = llroundl(count * NS_PER_SECOND / rate);
        if (s->count)
            s->count[row] = (uint32_t)ceill(count);
    }
    if (s->count && profile_fact(builder->profile, FACT_SAMPLE_IS))
        builder_fact_text(builder, FACT_SAMPLE_IS, "");
    event->decimals = 0;
    event->period = 0;
    event->frequency = rate;
    return true;
}

bool adapt_folded(struct builder *builder, const struct folded_type *type, uint32_t sample_rate,
                  struct error *err)
{
    if (builder->profile->events.count != 1)
        return error_set(err, EINVAL,
                         "each line ends in two numbers; if the first is part of a name, begin "
                         "with the line `# values: weight`");
    struct event *event = builder->profile->events.items;
    if (type->form == TIMER_SAMPLES && !weigh_samples(builder, event, sample_rate, err))
        return false;
    event->name = builder_string(builder, type->event);
    event->unit = builder_string(builder, type->unit);
    event_classify_by_name(builder->profile, event);
    event->kind = type->form == SNAPSHOT ? EVENT_SNAPSHOT : EVENT_SAMPLED;
    return builder_check(builder, err);
}

static bool counts_samples(const struct profile *profile, const struct event *event)
{
    return strcmp(profile_string(profile, event->name), "samples/" UNIT_COUNT) == 0;
}

/* The other events have these counts too. On its own, it would add up samples of any timer. */
static void drop_sample_counts(struct profile *profile)
{
    size_t kept = 0;
    vec_each(event, &profile->events) {
        if (counts_samples(profile, event))
            event_free_samples(event);
        else
            profile->events.items[kept++] = *event;
    }
    profile->events.count = kept;
}

/* Profiles of mutexes and of blocking have the same types, which only display names tell apart. */
static bool configure(struct builder *builder, struct event *event, const struct json *config,
                      struct error *err)
{
    char name[400];
    snprintf(name, sizeof name, "%s", profile_string(builder->profile, event->name));
    name[strcspn(name, "/")] = '\0';
    const struct json *own = json_get(config, name);
    if (json_kind(json_get(own, "cumulative")) == JSON_KIND_TRUE)
        return refuse_cumulative(err);
    /* The SDK for Go sends differences without a duration, but always configures their types. */
    if (own ? is_average(json_text(own, "aggregation"))
            : event_is_running_total(builder->profile, event))
        event->kind = EVENT_SNAPSHOT;
    const char *display_name = json_text(own, "display-name");
    if (event->measure == MEASURES_CPU_TIME) {
        event->name = builder_string(builder, CPU_TIME_NAME);
    } else if (display_name[0]) {
        snprintf(name, sizeof name, "%.200s/%.128s", display_name,
                 profile_string(builder->profile, event->unit));
        event->name = builder_string(builder, name);
    }
    return true;
}

bool adapt_pprof(struct builder *builder, const struct buffer *config, uint32_t sample_rate,
                 struct error *err)
{
    struct profile *profile = builder->profile;
    SCOPED(buffer_free) struct buffer values = { 0 };
    const struct json *by_type = config->size ? json_parse(&values, config) : NULL;
    if (config->size && json_kind(by_type) != JSON_KIND_OBJECT)
        return error_set(err, EINVAL, "the form's sample_type_config must be a JSON object");
    if (profile->events.count == 1 && counts_samples(profile, profile->events.items))
        return adapt_folded(builder, cpu_samples, sample_rate, err);
    drop_sample_counts(profile);
    vec_each(event, &profile->events)
        if (!configure(builder, event, by_type, err))
            return false;
    return builder_check(builder, err);
}
