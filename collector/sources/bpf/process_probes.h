/* Has BPF report the arguments at each exec and the peak RSS at each exit, so that no process is
 * too short for them. The programs are loaded with the copier. */
#pragma once

#include "collector/records/backlog.h"
#include "collector/sources/bpf/copier.h"

struct process_probes;

/* Returns NULL if the kernel refuses. With `of_all_tasks`, it also reports the tasks that have no
 * perf events of their own. */
struct process_probes *process_probes_open(const struct bpf_copier *copier, bool with_arguments,
                                           bool of_all_tasks);
void process_probes_close(struct process_probes *probes); /* accepts NULL */

/* Moves the reports to the backlog, as RECORD_PROCESS. */
void process_probes_drain(struct process_probes *probes, struct backlog *backlog);
