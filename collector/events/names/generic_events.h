/* The events that have the same name on every machine: hardware, software and cache events. */
#pragma once

#include "collector/events/names/event_listing.h"
#include "core/base/macros.h"

/* Newer than the oldest kernel headers that hearth builds with. */
enum { COUNT_SW_CGROUP_SWITCHES = 11 };

struct generic_event {
    uint32_t type;
    uint64_t config;
};

bool generic_event_find(const char *name, struct generic_event *event);
/* Returns the name that an Arm PMU has for the event in sysfs, or NULL. */
const char *generic_event_on_arm(struct generic_event event);
/* The kind is EVENT_HARDWARE, EVENT_SOFTWARE or EVENT_CACHE. */
void generic_events_list(enum event_category kind, const struct event_visitor *visitor);
