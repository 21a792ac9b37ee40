/* Copies the part of the process tree that belongs to a selection. */
#pragma once

#include "core/profile/copy.h"
#include "core/query/select/selection.h"

/* Copies, in their order, the processes of the threads that are kept. With `unsampled_too`, it adds
 * those that the selection covers by their IDs and time alone. Returns false if memory runs out. */
bool copy_selected_processes(struct copier *copier, const struct selection *selection,
                             const bool *kept_threads, bool unsampled_too) MUST_CHECK;
/* These copy what is known about the processes that were copied, clipped to the time range. */
void copy_selected_process_facts(struct copier *copier, const struct selection *selection);
void copy_selected_gauges(struct copier *copier, const struct selection *selection);
