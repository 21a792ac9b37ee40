/* The ring buffers that the kernel writes records into. Each CPU has one for samples and a small
 * one for task records (mappings, names, forks and exits). They are separate so that a flood of
 * samples cannot displace the records that explain later ones, and so that it is clear what kind of
 * record was lost. If thread states are recorded, switches and wait stacks each have a ring too. */
#pragma once

#include "collector/events/switch_plan.h"
#include "collector/records/backlog.h"
#include "collector/sources/bpf/assembly.h"
#include "core/base/error.h"
#include "core/base/map.h"

enum ring_role { RING_SAMPLES, RING_TASKS, RING_SWITCHES, RING_WAIT_STACKS, RING_ROLES };

struct ring {
    int fd; /* of a dummy event on hearth itself, so that the ring outlives the target */
    struct perf_event_mmap_page *control;
    size_t size;
    uint32_t cpu;
    uint64_t samples;      /* the number read from it or reported lost */
    uint64_t waker_stacks; /* the number read from it, which are not among those */
    uint32_t last_switch;  /* the tid and direction of the last switch, or 0 */
    uint64_t last_time;    /* of the last record that was read */
    uint64_t full_until;   /* when it was last emptied after being full, or 0 */
    uint64_t pass_end;     /* the ring's head when the current pass began */
    uint64_t piece_id;     /* of the event through which BPF writes its copies here, or 0 */
    struct copy_assembly copy;
};

/* Returns the kernel's write position. Everything before it is visible to the caller. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

enum { PID_FILTER_WORDS = 1024 };
enum { WAKER_STACK_EVENT = INT32_MAX }; /* in `event_by_id` */

struct rings {
    const struct switch_plan *switches; /* set it before opening, or leave it NULL */
    bool has_deep_copies;               /* the same */
    bool is_frugal;                     /* the same */
    bool signals_each_task_record;      /* the same */
    size_t roles;                       /* the number of roles in use, counting from the first */
    VEC(struct ring) all;               /* the first CPU's rings, then the second's, and so on */
    uint64_t *unwrapped;                /* space for a record that wraps around a ring's end */
    struct map event_by_id;             /* from the kernel's id to the index of the sampled event */
    uint64_t lost[RING_ROLES];          /* as reported by the rings so far */
    int64_t tasks, exits;               /* `tasks` counts attached tasks and forks */
    bool may_have_lost_samples;         /* a sample ring has been too full for one more */
    /* If whole CPUs are sampled for one command, other programs' samples are not worth copying. The
     * filter has a bit for each pid seen in a task record, and may let other pids through. */
    bool skips_foreign;
    bool skips_children; /* drop the forks of new processes, which inherit no events */
    uint64_t pid_filter[PID_FILTER_WORDS];
};

/* Maps the largest rings that the locked-memory limit allows, up to what the rate needs. The sample
 * rings may differ in size, and the first CPU's is then the smallest. */
bool rings_open(struct rings *rings, const u32_vec *cpus, uint64_t samples_per_second,
                struct error *err) MUST_CHECK;
/* With `skips_foreign`, keeps the samples of a process that has had no task record. */
void rings_admit_process(struct rings *rings, uint32_t pid);
void rings_close(struct rings *rings);

static inline const struct ring *rings_get(const struct rings *rings, size_t cpu_index,
                                           enum ring_role role)
{
    return &rings->all.items[cpu_index * rings->roles + role];
}

/* Returns how many bytes of stack to copy, for a ring of this size. Lost samples are counted and
 * affect all stacks evenly, while truncated stacks mislead. So a small ring gives up nearly all of
 * its slots before the copy shrinks. */
uint32_t ring_stack_copy(size_t ring_size, uint64_t samples_per_second);
/* The same for events that come in bursts, which need more slots. */
uint32_t ring_burst_stack_copy(size_t ring_size, uint64_t samples_per_second);

/* The same for wait stacks, which come far faster than any timer's samples. */
uint32_t ring_wait_stack_copy(size_t ring_size);

/* Returns the most that BPF may copy for one sample. */
uint32_t ring_deep_stack_copy(size_t ring_size);

/* Moves every waiting record to the backlog. Returns true if there were task records. */
bool rings_drain(struct rings *rings, const planned_events *events, struct backlog *backlog);
