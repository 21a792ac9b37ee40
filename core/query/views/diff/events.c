#include "core/query/views/diff/events.h"

#include "core/profile/event_names.h"
#include "core/profile/heap.h"
#include "core/query/states/wall_events.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static const char *name_of(const struct profile *profile, const struct event *event)
{
    return profile_string(profile, event->name);
}

bool event_depends_on_speed(const struct profile *profile, const struct event *event)
{
    return event_weight_ns(profile, event) > 0 ||
           (event->measure != MEASURES_OTHER && !event_is_of_heap(event));
}

static bool measures_cpu_use(const struct event *event)
{
    return event->measure == MEASURES_CYCLES || event->measure == MEASURES_CPU_TIME;
}

bool event_lacks_kernel(const struct profile *profile, const struct event *event)
{
    return !profile_fact_number(profile, FACT_KERNEL_SAMPLED, 1) ||
           (event->flags & EVENT_IS_USER_ONLY);
}

/* Returns the event with that name, or else an equivalent one that has samples, or else NULL. */
static const struct event *find_equivalent(const struct profile *profile, const char *name)
{
    struct event_name wanted = event_name_normalize(name);
    vec_each(event, &profile->events)
        if (strcmp(name_of(profile, event), name) == 0)
            return event;
    vec_each(event, &profile->events)
        if (event->samples.rows && wanted.text[0] &&
            strcmp(event_name_normalize(name_of(profile, event)).text, wanted.text) == 0)
            return event;
    return NULL;
}

/* Returns the first cycles or CPU clock event that has samples, or NULL. */
static const struct event *find_cpu_use(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->samples.rows && measures_cpu_use(event))
            return event;
    return NULL;
}

/* Like find_equivalent, but also accepts a clock for cycles, cycles for a clock, or an event that
 * does not say what it measures. */
static const struct event *find_named(const struct profile *profile, const struct profile *other,
                                      const char *name)
{
    const struct event *found = find_equivalent(profile, name), *fallback = default_event(profile);
    const struct event *in_other = find_equivalent(other, name);
    if (!found && in_other && measures_cpu_use(in_other))
        found = find_cpu_use(profile);
    if (!found && fallback && fallback->measure == MEASURES_UNKNOWN)
        found = fallback;
    return found;
}

static void choose_common(const struct profile *const *profiles, const struct event **events)
{
    for (int side = NEW; side >= BASE; side--) {
        events[side] = default_event(profiles[side]);
        events[!side] =
            events[side] ? find_equivalent(profiles[!side], name_of(profiles[side], events[side]))
                         : NULL;
        if (events[!side])
            return;
    }
    vec_each(event, &profiles[NEW]->events) {
        events[NEW] = event;
        events[BASE] = find_equivalent(profiles[BASE], name_of(profiles[NEW], event));
        if (event->samples.rows && events[BASE] && events[BASE]->samples.rows)
            return;
    }
    /* The default event depends on the machine, so the user did not choose this difference. */
    events[BASE] = find_cpu_use(profiles[BASE]);
    events[NEW] = find_cpu_use(profiles[NEW]);
    if (events[BASE] && events[NEW])
        return;
    events[BASE] = default_event(profiles[BASE]);
    events[NEW] = default_event(profiles[NEW]);
    if (events[BASE] && events[NEW] && events[BASE]->measure != MEASURES_UNKNOWN &&
        events[NEW]->measure != MEASURES_UNKNOWN)
        events[BASE] = NULL;
}

static bool report_no_common_event(const struct profile *const *profiles, const char *requested,
                                   struct error *err)
{
    if (requested)
        error_set(err, EINVAL, "the two sides do not both have the event '%.100s'", requested);
    else
        error_set(err, EINVAL, "the two sides have no event in common");
    for (int side = 0; side < SIDES; side++) {
        error_append(err, "%s", side == BASE ? ": the base has" : ", and the new one has");
        for (size_t i = 0; i < MIN(profiles[side]->events.count, (size_t)4); i++)
            error_append(err, "%s %.60s", i ? "," : "",
                         name_of(profiles[side], &profiles[side]->events.items[i]));
        error_append(err, "%s", profiles[side]->events.count ? "" : " none");
    }
    return error_append(err,
                        "; record both with the same -e, or choose the base event (base-event) "
                        "to compare their shares anyway");
}

static void choose_unit(struct event_pair *pair, const struct event *const *events)
{
    const struct profile *base = pair->profiles[BASE], *new = pair->profiles[NEW];
    bool are_times =
        event_weight_ns(base, events[BASE]) > 0 && event_weight_ns(new, events[NEW]) > 0;
    const char *unit = profile_string(new, events[NEW]->unit);
    bool are_same_quantity =
        strcmp(profile_string(base, events[BASE]->unit), unit) == 0 &&
        (base == new || strcmp(event_name_normalize(name_of(base, events[BASE])).text,
                               event_name_normalize(name_of(new, events[NEW])).text) == 0);
    pair->unit = are_times ? UNIT_NANOSECONDS : are_same_quantity ? unit : NULL;
    for (int side = 0; side < SIDES; side++)
        pair->scales[side] = are_times ? event_weight_ns(pair->profiles[side], events[side])
                                       : pow(10, -(double)events[side]->decimals);
}

bool event_pair_choose(struct event_pair *pair, enum measure measure, struct error *err)
{
    const struct profile *const *profiles = pair->profiles;
    const char *base_name = pair->names[BASE], *new_name = pair->names[NEW];
    const struct event *events[SIDES] = { NULL };
    if (base_name) {
        events[BASE] = find_equivalent(profiles[BASE], base_name);
        events[NEW] =
            new_name ? find_equivalent(profiles[NEW], new_name) : default_event(profiles[NEW]);
    } else if (!new_name) {
        choose_common(profiles, events);
    } else if (find_equivalent(profiles[BASE], new_name) ||
               find_equivalent(profiles[NEW], new_name)) {
        events[BASE] = find_named(profiles[BASE], profiles[NEW], new_name);
        events[NEW] = find_named(profiles[NEW], profiles[BASE], new_name);
    }
    if (!events[BASE] || !events[NEW])
        return report_no_common_event(profiles, base_name && !events[BASE] ? base_name : new_name,
                                      err);
    for (int side = 0; side < SIDES; side++)
        pair->names[side] = name_of(profiles[side], events[side]);
    choose_unit(pair, events);
    pair->mixes_cycles_and_time = !pair->unit && measures_cpu_use(events[BASE]) &&
                                  measures_cpu_use(events[NEW]) &&
                                  events[BASE]->measure != events[NEW]->measure;
    if (pair->unit || measure == BY_SHARE)
        return true;
    return error_set(err, EINVAL,
                     "the base's %.100s (%.40s) and the new side's %.100s (%.40s) do not measure "
                     "the same thing; compare them by share",
                     pair->names[BASE], profile_string(profiles[BASE], events[BASE]->unit),
                     pair->names[NEW], profile_string(profiles[NEW], events[NEW]->unit));
}
