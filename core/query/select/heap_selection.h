/* The live heap and its peak depend on the selection, and are not just a part of stored rows. */
#pragma once

#include "core/query/select/selection.h"

/* Sets *derived to an event like `event` with the selection's own snapshot, or leaves it alone if
 * the stored rows serve. Returns false if memory runs out. Either way, free it with
 * heap_selection_free. */
bool heap_select(struct event **derived, const struct profile *profile, const struct event *event,
                 const struct selection *selection) MUST_CHECK;
void heap_selection_free(struct event *derived); /* accepts NULL */
