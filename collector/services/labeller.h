/* Labels samples with their service, container, pod and namespace, and with the build ID of their
 * program.
 *
 * From Linux 5.7 on, a sample has the id of its cgroup, which is exact however short the process's
 * life. Where that says nothing, as for a systemd unit under cgroup version 1, /proc/PID/cgroup is
 * read: the process's own, or that of its nearest ancestor if it is gone. */
#pragma once

#include "collector/ingest/ingest.h"
#include "core/history/labels.h"

struct labeller;

/* Every sample also gets the `common` labels, which win over those that are found. Both arguments
 * must outlive it. Returns NULL if memory runs out. */
struct labeller *labeller_new(struct builder *builder, const struct label_pairs *common);
void labeller_free(struct labeller *labeller); /* accepts NULL */

/* Takes a RECORD_CGROUP. */
void labeller_note_cgroup(struct labeller *labeller, const struct record *record);
/* This is the `find` of a label_source. The process must have a row. */
label_set_id labeller_find(void *context, const struct tasks *tasks,
                           const struct tracked_process *process, uint64_t cgroup);
/* Returns what was last found for the process, or else the common labels. */
label_set_id labeller_recall(struct labeller *labeller, process_id process);
/* Call it after the profile's labels and processes were emptied. */
void labeller_begin_segment(struct labeller *labeller);
