/* The thread states and wake-ups of an extract. A thread that it keeps has all of its states in the
 * time range, on whichever CPU, since a part of them would not tell what the thread did. */
#pragma once

#include "core/profile/copy.h"
#include "core/query/select/selection.h"

struct states_left_out {
    bool threads; /* that have states in the range */
    bool time;
};

/* `kept` is by thread, and has those with selected samples. Adds those that the filters choose by
 * their states alone, unless a transform chooses by stack. */
struct states_left_out mark_threads_with_states(bool *kept, const struct profile *profile,
                                                const struct selection *selection);

/* For the threads that the copier has copied. */
void copy_selected_states(struct copier *copier, const struct selection *selection);
void copy_selected_wakeups(struct copier *copier, const struct selection *selection);
