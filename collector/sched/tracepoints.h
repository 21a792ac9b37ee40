/* Translates samples of the scheduler's tracepoints into switches, wake-ups and wait stacks.
 *
 * A tracepoint's fields identify a task by its id in the root PID namespace, while all other
 * records use its id in the recorder's namespace. Each sample has both ids for the task that took
 * it, which is how the two are matched. A task outside the recorder's namespace has no id there,
 * and is left out. */
#pragma once

#include "collector/records/record.h"
#include "collector/records/trace_layout.h"
#include "core/base/map.h"
#include "core/profile/builder.h"

enum sched_point { POINT_OTHER, POINT_SWITCH, POINT_WAKING, POINT_WAKEUP, POINT_WAKEUP_NEW };

struct sched_layout;
struct traced_task;

/* Start with a zeroed struct, and set the first group of fields. */
struct sched_tracepoints {
    struct builder *builder; /* is marked as failed if memory runs out */
    record_sink *sink;       /* receives the translated records */
    void *context;

    /* Whoever supplies the records sets these. */
    bool is_enabled;
    bool uses_profile_samples; /* the samples are RECORD_SAMPLE, not RECORD_SCHED_TRACEPOINT */
    /* Whether sched_switch produces switch records, which is right only if it is recorded for every
     * task on a CPU. Otherwise it only adds detail to the kernel's record of the same switch. */
    bool makes_switches;
    bool makes_names; /* produces a name record for each task that has not had one */

    bool saw_outsiders; /* tasks of other namespaces ran, so a CPU may be busy with no thread */

    VEC(struct sched_layout) layouts; /* by event */
    bool has_waking;
    enum { IDS_UNTESTED, IDS_SAME, IDS_DIFFERENT } ids;
    VEC(struct traced_task) tasks;
    struct map task_by_kernel_id;
    struct map named_tids, child_by_parent, out_state_by_tid;
};

/* Returns the tracepoint that a format describes, or POINT_OTHER if it lacks a needed field. */
enum sched_point sched_point_of(struct trace_format format);
/* Turns on translation for the samples of `event`, which must sample every occurrence. If both
 * sched_waking and sched_wakeup are described, only sched_waking is used. */
void sched_tracepoints_describe(struct sched_tracepoints *points, uint32_t event,
                                struct trace_format format);

/* Call it with every record, in time order, before the record is applied. The records that follow
 * from it go to the sink, which may pass them back here. */
void sched_tracepoints_translate(struct sched_tracepoints *points, const struct record *record);
/* sched_switch fires just before the kernel's record of the same switch, and has the state in which
 * the thread left. This copies that state into the record. */
void sched_tracepoints_amend_switch(struct sched_tracepoints *points, uint32_t tid,
                                    struct switch_record *switched);
/* Forgets each task whose tid is not a key of the map. */
void sched_tracepoints_forget(struct sched_tracepoints *points, const struct map *kept_tids);
void sched_tracepoints_free(struct sched_tracepoints *points);
