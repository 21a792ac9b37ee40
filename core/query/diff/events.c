#include "core/query/diff/events.h"

#include "core/query/wall_events.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define CPU_TIME "cpu-clock"
#define MODIFIERS "ukhIGHpPSDWeb"

struct event_name {
    char text[256];
    const char *modifiers;
};

/* Without modifiers, and the same for all names of one thing. "" for a name that a format gives to
 * whatever it holds. */
static struct event_name meaning_of(const char *name)
{
    static const char *const aliases[][2] = {
        { "task-clock", CPU_TIME },  { "cpu/nanoseconds", CPU_TIME }, { "cpu-cycles", "cycles" },
        { "faults", "page-faults" }, { "cs", "context-switches" },    { "weight", "" },
        { "samples", "" },           { "wall", EVENT_WALL_TIME },     { "time", "" },
    };
    struct event_name meaning = { .modifiers = "" };
    size_t length = strlen(name);
    const char *colon = strrchr(name, ':'), *slash = strchr(name, '/'),
               *last_slash = strrchr(name, '/');
    if (slash != last_slash && memchr(slash, '=', (size_t)(last_slash - slash))) {
        length = (size_t)(slash - name); /* cpu-clock/freq=99/u */
        meaning.modifiers = last_slash + 1;
        length = strncmp(name, "cpu/", 4) == 0 ? (size_t)(last_slash - name) : length;
    } else if (slash && slash - name > 3 &&
               (strcmp(slash + 1, UNIT_NANOSECONDS) == 0 || strcmp(slash + 1, UNIT_COUNT) == 0)) {
        length = (size_t)(slash - name); /* pprof's cpu-clock/nanoseconds */
    } else if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)]) {
        length = (size_t)(colon - name);
        meaning.modifiers = colon + 1;
    }
    snprintf(meaning.text, sizeof meaning.text, "%.*s", (int)MIN(length, sizeof meaning.text - 1),
             name);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(meaning.text, aliases[i][0]) == 0)
            snprintf(meaning.text, sizeof meaning.text, "%s", aliases[i][1]);
    return meaning;
}

static const char *name_of(const struct profile *profile, const struct event *event)
{
    return profile_string(profile, event->name);
}

static bool is_nameless(const struct profile *profile, const struct event *event)
{
    return !meaning_of(name_of(profile, event)).text[0];
}

bool event_follows_speed(const struct profile *profile, const struct event *event)
{
    struct event_name meaning = meaning_of(name_of(profile, event));
    return event_weight_ns(profile, event) > 0 || !meaning.text[0] ||
           strstr(meaning.text, "cycles") || strcmp(meaning.text, CPU_TIME) == 0;
}

static bool is_cycles(const char *name)
{
    struct event_name meaning = meaning_of(name);
    return strcmp(meaning.text, "cycles") == 0 || strcmp(meaning.text, "ref-cycles") == 0;
}

static bool follows_cpu_time(const char *name)
{
    return is_cycles(name) || strcmp(meaning_of(name).text, CPU_TIME) == 0;
}

bool event_counts_cycles(const struct profile *profile, const struct event *event)
{
    return is_cycles(name_of(profile, event));
}

bool event_lacks_kernel(const struct profile *profile, const struct event *event)
{
    const char *modifiers = meaning_of(name_of(profile, event)).modifiers;
    return !profile_fact_number(profile, FACT_KERNEL_SAMPLED, 1) ||
           (strchr(modifiers, 'u') && !strchr(modifiers, 'k'));
}

/* The event with that name, or else one with samples that means the same; or NULL. */
static const struct event *find_like(const struct profile *profile, const char *name)
{
    struct event_name wanted = meaning_of(name);
    vec_each(event, &profile->events)
        if (strcmp(name_of(profile, event), name) == 0)
            return event;
    vec_each(event, &profile->events)
        if (event->samples.rows && wanted.text[0] &&
            strcmp(meaning_of(name_of(profile, event)).text, wanted.text) == 0)
            return event;
    return NULL;
}

/* The first event with samples of cycles or of a CPU clock, or NULL. */
static const struct event *find_cpu_use(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->samples.rows && follows_cpu_time(name_of(profile, event)))
            return event;
    return NULL;
}

/* As find_like, or else a clock for cycles and cycles for a clock, or else the event of a format
 * that does not say what it measured. */
static const struct event *find_named(const struct profile *profile, const char *name)
{
    const struct event *found = find_like(profile, name), *usual = default_event(profile);
    if (!found && follows_cpu_time(name))
        found = find_cpu_use(profile);
    if (!found && usual && is_nameless(profile, usual))
        found = usual;
    return found;
}

static void choose_common(const struct profile *const *profiles, const struct event **events)
{
    for (int side = NEW; side >= BASE; side--) {
        events[side] = default_event(profiles[side]);
        events[!side] =
            events[side] ? find_like(profiles[!side], name_of(profiles[side], events[side])) : NULL;
        if (events[!side])
            return;
    }
    vec_each(event, &profiles[NEW]->events) {
        events[NEW] = event;
        events[BASE] = find_like(profiles[BASE], name_of(profiles[NEW], event));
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
    if (events[BASE] && events[NEW] && !is_nameless(profiles[BASE], events[BASE]) &&
        !is_nameless(profiles[NEW], events[NEW]))
        events[BASE] = NULL;
}

static bool refuse_events(const struct profile *const *profiles, const char *asked,
                          struct error *err)
{
    if (asked)
        error_set(err, EINVAL, "the two sides do not both have the event '%.100s'", asked);
    else
        error_set(err, EINVAL, "the two sides have no event in common");
    for (int side = 0; side < SIDES; side++) {
        error_append(err, "%s", side == BASE ? ": the base has" : ", and the new one has");
        for (size_t i = 0; i < MIN(profiles[side]->events.count, (size_t)4); i++)
            error_append(err, "%s %.60s", i ? "," : "",
                         name_of(profiles[side], &profiles[side]->events.items[i]));
        error_append(err, "%s", profiles[side]->events.count ? "" : " none");
    }
    return error_append(err, "; record both with the same -e, or name one of each with base-event "
                             "and event to compare their shares anyway");
}

static void choose_unit(struct comparison *c, const struct event *const *events)
{
    const struct profile *base = c->sides[BASE].profile, *new = c->sides[NEW].profile;
    bool are_times =
        event_weight_ns(base, events[BASE]) > 0 && event_weight_ns(new, events[NEW]) > 0;
    const char *unit = profile_string(new, events[NEW]->unit);
    bool are_alike = strcmp(profile_string(base, events[BASE]->unit), unit) == 0 &&
                     (base == new || strcmp(meaning_of(name_of(base, events[BASE])).text,
                                            meaning_of(name_of(new, events[NEW])).text) == 0);
    c->unit = are_times ? UNIT_NANOSECONDS : are_alike ? unit : NULL;
    for (int side = 0; side < SIDES; side++)
        c->sides[side].scale = are_times ? event_weight_ns(c->sides[side].profile, events[side])
                                         : pow(10, -(double)events[side]->decimals);
}

bool comparison_choose_events(struct comparison *c, struct error *err)
{
    const struct profile *profiles[SIDES] = { c->sides[BASE].profile, c->sides[NEW].profile };
    const char *base_name = c->sides[BASE].selection.event,
               *new_name = c->sides[NEW].selection.event;
    const struct event *events[SIDES] = { NULL };
    if (base_name) {
        events[BASE] = find_like(profiles[BASE], base_name);
        events[NEW] = new_name ? find_like(profiles[NEW], new_name) : default_event(profiles[NEW]);
    } else if (!new_name) {
        choose_common(profiles, events);
    } else if (find_like(profiles[BASE], new_name) || find_like(profiles[NEW], new_name)) {
        events[BASE] = find_named(profiles[BASE], new_name);
        events[NEW] = find_named(profiles[NEW], new_name);
    }
    if (!events[BASE] || !events[NEW])
        return refuse_events(profiles, base_name && !events[BASE] ? base_name : new_name, err);
    for (int side = 0; side < SIDES; side++)
        c->sides[side].selection.event = name_of(profiles[side], events[side]);
    choose_unit(c, events);
    c->mixes_cycles_and_time = !c->unit && follows_cpu_time(c->sides[BASE].selection.event) &&
                               follows_cpu_time(c->sides[NEW].selection.event) &&
                               event_counts_cycles(profiles[BASE], events[BASE]) !=
                                   event_counts_cycles(profiles[NEW], events[NEW]);
    return c->unit || c->noise.measure == BY_SHARE ||
           error_set(
               err, EINVAL,
               "the base's %.100s (%.40s) and the new side's %.100s (%.40s) do not weigh the "
               "same thing; compare them by share",
               c->sides[BASE].selection.event, profile_string(profiles[BASE], events[BASE]->unit),
               c->sides[NEW].selection.event, profile_string(profiles[NEW], events[NEW]->unit));
}
