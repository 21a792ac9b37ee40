#include "core/query/select/heap_selection.h"

#include "core/profile/heap.h"

/* A heap is its process's, so choosing threads does not move the peak. */
bool heap_select(struct event **derived, const struct profile *profile, const struct event *event,
                 const struct selection *selection)
{
    if (!heap_can_derive(profile, event) || heap_peak_is_fixed(profile, event))
        return true;
    SCOPED(free_pointer) bool *processes = calloc(profile->processes.count, sizeof *processes);
    if (!processes)
        return false;
    struct selection of_processes = *selection;
    of_processes.tids.count = 0;
    bool has_all = true;
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        bool is_allowed = selection_allows_thread(&of_processes, profile, thread);
        processes[thread->process] |= is_allowed;
        has_all &= is_allowed;
    }
    if (!selection->timed && (has_all || event->measure != MEASURES_PEAK_BYTES))
        return true;
    *derived = malloc(sizeof **derived);
    if (!*derived)
        return false;
    **derived = *event;
    (*derived)->samples = (struct samples){ 0 };
    struct heap_range range = { selection->timed ? selection->from : INT64_MIN,
                                selection->timed ? selection->to : INT64_MAX,
                                has_all ? NULL : processes };
    return event_reserve(*derived, 1) && heap_snapshot(*derived, profile, range);
}

void heap_selection_free(struct event *derived)
{
    if (derived)
        event_free_samples(derived);
    free(derived);
}
