#include "collector/events/names/event_catalog.h"

#include "collector/events/names/generic_events.h"

#include <errno.h>

void event_catalog_close(struct event_catalog *catalog)
{
    pmu_list_free(&catalog->pmus);
    tracefs_close(&catalog->tracefs);
    vendor_events_close(catalog->vendor);
    *catalog = (struct event_catalog){ 0 };
}

const struct pmu_list *event_catalog_pmus(struct event_catalog *catalog)
{
    catalog->tried_pmus = catalog->tried_pmus || pmu_list_read(&catalog->pmus);
    return &catalog->pmus;
}

const struct vendor_events *event_catalog_vendor(struct event_catalog *catalog)
{
    if (!catalog->tried_vendor)
        catalog->vendor = vendor_events_open();
    catalog->tried_vendor = true;
    return catalog->vendor;
}

bool event_catalog_list(struct event_catalog *catalog, enum event_category kind,
                        const struct event_visitor *visitor, struct error *err)
{
    if (kind == EVENT_PMU) {
        const struct pmu_list *pmus = event_catalog_pmus(catalog);
        vec_each(pmu, pmus)
            pmu_list_events(pmu, visitor);
    } else if (kind == EVENT_VENDOR) {
        if (!event_catalog_vendor(catalog))
            return error_set(err, ENOENT,
                             "the processor's own event names need libpfm4; install it with its "
                             "headers, and build hearth again");
        vendor_events_list(catalog->vendor, visitor);
    } else if (kind == EVENT_TRACEPOINT) {
        if (!tracefs_open(&catalog->tracefs, err))
            return false;
        tracefs_list(&catalog->tracefs, "*:*", visitor);
    } else {
        generic_events_list(kind, visitor);
    }
    return true;
}
