/* Everything that has event names on this machine. Each is opened when it is first needed. */
#pragma once

#include "collector/events/pmu.h"
#include "collector/events/tracefs.h"
#include "collector/events/vendor_events.h"

/* Zero-initialise it. */
struct event_sources {
    struct pmu_list pmus;
    struct tracefs tracefs;
    struct vendor_events *vendor;
    bool tried_pmus, tried_vendor;
};

void event_sources_close(struct event_sources *sources);
const struct pmu_list *event_sources_pmus(struct event_sources *sources);
const struct vendor_events *event_sources_vendor(struct event_sources *sources); /* or NULL */

/* Visits every event of a kind. Fails if this user cannot list them. */
bool event_sources_list(struct event_sources *sources, enum event_kind kind,
                        const struct event_visitor *visitor, struct error *err) MUST_CHECK;
