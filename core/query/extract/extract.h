/* Makes a selection a profile of its own: the selected samples, on their transformed stacks, which
 * keep their addresses. It holds no string that only something left out used. */
#pragma once

#include "core/query/select/selection.h"

struct extract_options {
    /* Unless the selection names an event, also the others whose samples its filters can judge.
     * Thread states and wake-ups come only with this. */
    bool all_events;
    bool with_heap; /* also the heap's events, other than its peak */
    /* Unless NULL, its filters choose the moment of the heap's snapshots. */
    const struct selection *heap_filters;
    bool no_code, no_source;
    /* For readers that cannot hide an interpreter's frames themselves. Transforms work on the
     * stacks as the views show them, so any transform implies this. */
    bool hides_interpreter;
};

/* Events keep their order, and a time range begins at 0. NULL on failure. */
struct profile *profile_extract(const struct profile *profile, const struct selection *selection,
                                struct extract_options options, struct error *err);
/* The same, with all that a summary counts. Leaves *part NULL if the selection is everything. */
bool profile_extract_if_partial(struct profile **part, const struct profile *profile,
                                const struct selection *selection, struct error *err) MUST_CHECK;
