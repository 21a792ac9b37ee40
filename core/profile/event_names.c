#include "core/profile/event_names.h"

#include "core/base/text.h"
#include "core/profile/heap.h"
#include "core/runtimes/runtime_info.h"

#include <stdio.h>
#include <string.h>

#define CPU_TIME "cpu-clock"
#define MODIFIERS "ukhIGHpPSDWeb"

struct event_name event_name_normalize(const char *name)
{
    static const char *const aliases[][2] = {
        { "task-clock", CPU_TIME },  { "cpu/nanoseconds", CPU_TIME }, { "cpu-cycles", "cycles" },
        { "faults", "page-faults" }, { "cs", "context-switches" },    { "weight", "" },
        { "samples", "" },           { "wall", EVENT_WALL_TIME },     { "time", "" },
    };
    struct event_name normal = { .modifiers = "" };
    size_t length = strlen(name);
    const char *colon = strrchr(name, ':'), *slash = strchr(name, '/'),
               *last_slash = strrchr(name, '/');
    if (slash != last_slash && memchr(slash, '=', (size_t)(last_slash - slash))) {
        length = (size_t)(slash - name); /* cpu-clock/freq=99/u */
        normal.modifiers = last_slash + 1;
        length = strncmp(name, "cpu/", 4) == 0 ? (size_t)(last_slash - name) : length;
    } else if (slash && slash - name > 3 &&
               (strcmp(slash + 1, UNIT_NANOSECONDS) == 0 || strcmp(slash + 1, UNIT_COUNT) == 0)) {
        length = (size_t)(slash - name); /* pprof's cpu-clock/nanoseconds */
    } else if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)]) {
        length = (size_t)(colon - name);
        normal.modifiers = colon + 1;
    }
    snprintf(normal.text, sizeof normal.text, "%.*s", (int)MIN(length, sizeof normal.text - 1),
             name);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(normal.text, aliases[i][0]) == 0)
            snprintf(normal.text, sizeof normal.text, "%s", aliases[i][1]);
    return normal;
}

static bool is_cycles(const char *name)
{
    static const char *const names[] = { "cycles", "cpu-cycles", "ref-cycles" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t length = strlen(names[i]);
        if (strncmp(name, names[i], length) == 0 && strchr(":/", name[length]))
            return true;
    }
    return false;
}

static enum event_measure measure_of(const char *name, const char *unit)
{
    struct event_name normal = event_name_normalize(name);
    bool is_ns = strcmp(unit, UNIT_NANOSECONDS) == 0;
    if (is_ns && strcmp(name, EVENT_WALL_TIME) == 0)
        return MEASURES_WALL_TIME;
    if (is_ns && strcmp(name, EVENT_OFF_CPU) == 0)
        return MEASURES_OFF_CPU;
    if (heap_measure_of_name(name))
        return heap_measure_of_name(name);
    if (!normal.text[0])
        return MEASURES_UNKNOWN;
    if (strcmp(normal.text, CPU_TIME) == 0)
        return MEASURES_CPU_TIME;
    if (is_cycles(name))
        return MEASURES_CYCLES;
    return strstr(normal.text, "cycles") ? MEASURES_SOME_CYCLES : MEASURES_OTHER;
}

/* pprof's sample types are imported as TYPE/UNIT. Some heap profilers call the memory in use
 * "space" and "objects". */
static bool is_snapshot(const char *name)
{
    static const char *const starts[] = { EVENT_LIVE_BYTES, EVENT_LIVE_COUNT, EVENT_PEAK_BYTES,
                                          "inuse_",         "space/",         "objects/" };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return runtime_event_is_snapshot(name);
}

static bool is_software(const char *name)
{
    static const char *const parts[] = { "-clock", "-faults", "context-switches", "migrations" };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

void event_classify_by_name(const struct profile *profile, struct event *event)
{
    const char *name = profile_string(profile, event->name);
    event->measure = measure_of(name, profile_string(profile, event->unit));
    if (event->measure == MEASURES_WALL_TIME || event->measure == MEASURES_OFF_CPU ||
        (event->columns & SAMPLE_DURATION))
        event->kind = EVENT_INTERVAL;
    else if (is_snapshot(name) && (!(event->columns & SAMPLE_TIME) || event_is_of_heap(event)))
        event->kind = EVENT_SNAPSHOT;
    else
        event->kind = EVENT_SAMPLED;
    const char *modifiers = event_name_normalize(name).modifiers;
    event->flags = is_software(name) ? EVENT_IS_SOFTWARE : 0;
    if (strchr(modifiers, 'u') && !strchr(modifiers, 'k'))
        event->flags |= EVENT_IS_USER_ONLY;
}

/* For these types, only a file with the difference between two readings has a duration. */
bool event_is_running_total(const struct profile *profile, const struct event *event)
{
    static const char *const names[] = { "alloc_space/", "alloc_objects/", "contentions/",
                                         "delay/" };
    if (strcmp(profile_fact_text(profile, FACT_IMPORTED_FROM), "pprof") != 0 ||
        profile_fact_number(profile, FACT_DURATION_NS, 0) || event->samples.time)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(profile_string(profile, event->name), names[i]))
            return true;
    return false;
}
