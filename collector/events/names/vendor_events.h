/* The event names from a processor's manual, as libpfm4 knows them. The library's tables take
 * milliseconds to load, so it is loaded only when a name is looked up. */
#pragma once

#include "collector/events/names/event_listing.h"
#include "collector/events/names/event_spec.h"

struct vendor_events;

/* Returns NULL if libpfm4 is not installed, or was not when hearth was built. */
struct vendor_events *vendor_events_open(void);
void vendor_events_close(struct vendor_events *vendor); /* accepts NULL */

/* Adds a part to the spec for each PMU that knows the name, without the PMU's CPUs. The name looks
 * like inst_retired.any_p or skl::INST_RETIRED:ANY_P. Returns false if memory runs out. */
bool vendor_event_find(const struct vendor_events *vendor, const char *name,
                       struct event_spec *spec) MUST_CHECK;
void vendor_events_list(const struct vendor_events *vendor, const struct event_visitor *visitor);
