#include "collector/events/event_sources.h"

#include "collector/events/generic_events.h"

#include <errno.h>

void event_sources_close(struct event_sources *sources)
{
    pmu_list_free(&sources->pmus);
    tracefs_close(&sources->tracefs);
    vendor_events_close(sources->vendor);
    *sources = (struct event_sources){ 0 };
}

const struct pmu_list *event_sources_pmus(struct event_sources *sources)
{
    sources->tried_pmus = sources->tried_pmus || pmu_list_read(&sources->pmus);
    return &sources->pmus;
}

const struct vendor_events *event_sources_vendor(struct event_sources *sources)
{
    if (!sources->tried_vendor)
        sources->vendor = vendor_events_open();
    sources->tried_vendor = true;
    return sources->vendor;
}

bool event_sources_list(struct event_sources *sources, enum event_kind kind,
                        const struct event_visitor *visitor, struct error *err)
{
    if (kind == EVENT_PMU) {
        const struct pmu_list *pmus = event_sources_pmus(sources);
        vec_each(pmu, pmus)
            pmu_list_events(pmu, visitor);
    } else if (kind == EVENT_VENDOR) {
        if (!event_sources_vendor(sources))
            return error_set(err, ENOENT,
                             "the processor's own event names need libpfm4; install it with its "
                             "headers, and build hearth again");
        vendor_events_list(sources->vendor, visitor);
    } else if (kind == EVENT_TRACEPOINT) {
        if (!tracefs_open(&sources->tracefs, err))
            return false;
        tracefs_list(&sources->tracefs, "*:*", visitor);
    } else {
        generic_events_list(kind, visitor);
    }
    return true;
}
