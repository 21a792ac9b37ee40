#include "core/query/states/wall_events.h"

#include <string.h>

bool event_is_wall_time(const struct profile *profile, const struct event *event)
{
    return event->measure == MEASURES_WALL_TIME && event_weight_ns(profile, event) == 1;
}

bool event_is_off_cpu(const struct profile *profile, const struct event *event)
{
    return event->measure == MEASURES_OFF_CPU && event_weight_ns(profile, event) == 1;
}

bool event_has_waits(const struct profile *profile, const struct event *event)
{
    return event_is_wall_time(profile, event) || event_is_off_cpu(profile, event);
}

const struct event *first_sampled_event(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->samples.rows && !event_has_waits(profile, event))
            return event;
    return NULL;
}

const struct event *wall_time_of(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->samples.rows && event_is_wall_time(profile, event))
            return event;
    return NULL;
}

bool event_is_added(const struct profile *profile, const struct event *event)
{
    return event_has_waits(profile, event) && first_sampled_event(profile) &&
           strncmp(profile_fact_text(profile, FACT_RECORDER), "perf", 4) == 0;
}

const struct event *default_event(const struct profile *profile)
{
    const struct event *wall = wall_time_of(profile);
    if (wall && !event_is_added(profile, wall))
        return wall;
    vec_each(event, &profile->events)
        if (event->samples.rows && !event_is_added(profile, event))
            return event;
    return profile->events.count ? profile->events.items : NULL;
}

bool profile_counts_samples(const struct profile *profile)
{
    return !profile_fact_text(profile, FACT_SAMPLE_IS)[0];
}

const char *event_count_noun(const struct profile *profile, const struct event *event)
{
    const char *own = profile_fact_text(profile, FACT_SAMPLE_IS);
    if (event_is_wall_time(profile, event))
        return NULL;
    return own[0] ? own : event_is_off_cpu(profile, event) ? "wait" : "sample";
}

const char *thread_state_label(uint32_t kind)
{
    static const char *const labels[] = {
        [THREAD_RUNNING] = "Running",
        [THREAD_RUNNABLE] = "Waiting for a CPU",
        [THREAD_SLEEPING] = "Sleeping",
        [THREAD_IO_WAIT] = "I/O wait",
    };
    return kind && kind < COUNT_OF(labels) ? labels[kind] : "Not recorded";
}

enum wall_marker wall_marker_of(const struct profile *profile, function_id id)
{
    static const char *const names[] = {
        [MARKER_RUNNABLE] = RUNNABLE_NAME,
        [MARKER_UNSEEN_WAIT] = UNSEEN_WAIT_NAME,
        [MARKER_UNSEEN_RUN] = UNSEEN_RUN_NAME,
        [MARKER_GAP] = GAP_NAME,
    };
    const struct function *function = &profile->functions.items[id];
    if (profile->modules.items[function->module].kind != MODULE_MARKER)
        return MARKER_NONE;
    for (unsigned marker = MARKER_RUNNABLE; marker < COUNT_OF(names); marker++)
        if (strcmp(profile_string(profile, function->name), names[marker]) == 0)
            return (enum wall_marker)marker;
    return MARKER_NONE;
}
