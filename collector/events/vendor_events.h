/* The names that a processor's manual gives its events, as libpfm4 knows them. The library's tables
 * take milliseconds to load, so it is loaded only when a name is looked for. */
#pragma once

#include "collector/events/event_listing.h"
#include "collector/events/event_spec.h"

struct vendor_events;

/* NULL if libpfm4 is not installed, or was not when hearth was built. */
struct vendor_events *vendor_events_open(void);
void vendor_events_close(struct vendor_events *vendor); /* accepts NULL */

/* Gives the spec a part for each PMU that knows the name, without its CPUs. The name is as in
 * inst_retired.any_p or skl::INST_RETIRED:ANY_P. False when memory runs out. */
bool vendor_event_find(const struct vendor_events *vendor, const char *name,
                       struct event_spec *spec) MUST_CHECK;
void vendor_events_list(const struct vendor_events *vendor, const struct event_visitor *visitor);
