/* Turns samples of the scheduler's tracepoints into switches, wake-ups and the stacks of waits.
 *
 * Their fields name a task by its id in the first PID namespace, and every other record by its id
 * in the recorder's. Each sample has both for the task that took it, which is how they are matched.
 * A task outside the recorder's namespace has no id there, and is left out. */
#pragma once

#include "collector/process/proc_scan.h"
#include "collector/records/trace_layout.h"
#include "core/base/map.h"

enum sched_point { POINT_OTHER, POINT_SWITCH, POINT_WAKING, POINT_WAKEUP, POINT_WAKEUP_NEW };

struct sched_layout;
struct traced_task;

/* Set the first four in a zeroed one. */
struct sched_tracepoints {
    record_sink *sink;
    void *context;
    /* Whether sched_switch gives switches out and in, which is right only if it is recorded for
     * every task on a CPU. If not, it only adds to the kernel's own record of the same switch. */
    bool makes_switches;
    bool makes_names; /* for the tasks that no record has named */

    bool failed;        /* memory ran out */
    bool saw_outsiders; /* tasks of other namespaces ran, so a CPU may be busy with no thread */

    VEC(struct sched_layout) layouts; /* by event */
    bool has_waking;
    enum { IDS_UNTESTED, IDS_SAME, IDS_DIFFERENT } ids;
    VEC(struct traced_task) tasks;
    struct map task_by_kernel_id;
    struct map named_tids, child_by_parent, departure_by_tid;
};

/* Which of them a format is of; POINT_OTHER too if it lacks a field that is needed. */
enum sched_point sched_point_of(struct trace_format format);
/* Has the samples of `event`, any small number, translated. Each occurrence must be sampled. If
 * both are described, sched_waking is used and sched_wakeup is not. */
void sched_tracepoints_describe(struct sched_tracepoints *points, uint32_t event,
                                struct trace_format format);

/* Takes every record of any kind, in time order, before it is ingested. The records that follow
 * from it go to the sink; the record itself does not, and a switch may be amended in place. */
void sched_tracepoints_take(struct sched_tracepoints *points, struct record *record);
void sched_tracepoints_free(struct sched_tracepoints *points);
