/* Carries out transforms on stacks of locations. The call tree knows only frames, so it is run on a
 * shadow of the profile in which every location has frames of its own. */
#pragma once

#include "core/profile/copy.h"
#include "core/query/select/selection.h"

/* Fills an empty list with the selected rows of the event, and `stacks` with the target's stack for
 * each of them. */
bool copy_selected_stacks(struct copier *copier, const struct selection *selection,
                          const struct event *event, bool hides_interpreter, u32_vec *rows,
                          u32_vec *stacks, struct error *err) MUST_CHECK;
