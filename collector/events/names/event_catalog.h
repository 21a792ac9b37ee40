/* Everything that defines event names on this machine. Each part is opened when it is first
 * needed. */
#pragma once

#include "collector/events/names/pmu.h"
#include "collector/events/names/tracefs.h"
#include "collector/events/names/vendor_events.h"

/* Start with a zeroed struct. */
struct event_catalog {
    struct pmu_list pmus;
    struct tracefs tracefs;
    struct vendor_events *vendor;
    bool tried_pmus, tried_vendor;
};

void event_catalog_close(struct event_catalog *catalog);
const struct pmu_list *event_catalog_pmus(struct event_catalog *catalog);
const struct vendor_events *event_catalog_vendor(struct event_catalog *catalog); /* or NULL */

/* Visits every event of a kind. Fails if this user cannot list them. */
bool event_catalog_list(struct event_catalog *catalog, enum event_category kind,
                        const struct event_visitor *visitor, struct error *err) MUST_CHECK;
