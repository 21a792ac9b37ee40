/* The only place that interprets the name of an event. Other code reads the event's stored kind,
 * measure and flags. */
#pragma once

#include "core/profile/profile.h"

struct event_name {
    char text[256];
    const char *modifiers; /* perf's, such as "u"; points into the name */
};

/* Returns the name without modifiers, and with each alias replaced by its usual name, so that the
 * events of different files can be matched. It is "" for a name that says nothing, such as
 * "samples". */
struct event_name event_name_normalize(const char *name);

/* Sets the kind, measure and flags of an event whose source has only a name and a unit for it: an
 * imported format, or a .hearth file that predates those columns. */
void event_classify_by_name(const struct profile *profile, struct event *event);

/* Whether the event of a pprof file counts from the start of its process, so that two such files
 * must not be added up. */
bool event_is_running_total(const struct profile *profile, const struct event *event);
