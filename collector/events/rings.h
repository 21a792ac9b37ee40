/* The buffers that the kernel writes records into: for each CPU, one for samples and a small one
 * for task records (mappings, names, forks and exits). They are apart so that a flood of samples
 * cannot cost the records that explain later ones, and so that a loss is known for what it is.
 * Where threads' states are recorded, their switches and the stacks at those have one each too. */
#pragma once

#include "collector/events/switch_plan.h"
#include "collector/records/backlog.h"
#include "core/base/error.h"
#include "core/base/map.h"

enum ring_role { RING_SAMPLES, RING_TASKS, RING_SWITCHES, RING_WAIT_STACKS, RING_ROLES };

struct ring {
    int fd; /* of an idle event on hearth itself, so the ring outlives any thread of the target */
    struct perf_event_mmap_page *control;
    size_t size;
    uint32_t cpu;
    uint64_t samples;     /* read from it, or reported lost */
    uint32_t last_switch; /* its tid and direction, or 0 */
    uint64_t pass_end;    /* the kernel's position when the pass in hand began */
};

/* The kernel's position. All that it wrote before that is visible to the caller. */
static inline uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

enum { PID_FILTER_WORDS = 1024 };

struct rings {
    const struct switch_plan *switches; /* set it before opening, or leave it NULL */
    size_t roles;                       /* how many of them, from the first, are in use */
    VEC(struct ring) all;               /* those for each CPU in turn */
    uint64_t *unwrapped;                /* room for a record that straddles a ring's end */
    struct map event_by_id;             /* from the kernel's id to the index of the sampled event */
    uint64_t lost[RING_ROLES];          /* as the rings' own records have reported so far */
    _Atomic int64_t tasks, exits;       /* the first counts those attached to, and forks */
    bool may_have_lost_samples;         /* a ring of them was once too full for one more */
    /* Where whole CPUs are sampled for one command, the samples of other programs are not worth a
     * copy. The filter has a bit for each pid in a task record, and may let strangers through. */
    bool skips_strangers;
    bool skips_children; /* the forks of new processes, which inherit no events */
    uint64_t pid_filter[PID_FILTER_WORDS];
};

/* Maps the largest rings that the locked-memory budget allows, up to what the rate calls for. Those
 * of samples may differ in size; the first CPU's is the smallest. */
bool rings_open(struct rings *rings, const u32_vec *cpus, uint64_t samples_a_second,
                struct error *err) MUST_CHECK;
void rings_close(struct rings *rings);

static inline const struct ring *rings_get(const struct rings *rings, size_t cpu_index,
                                           enum ring_role role)
{
    return &rings->all.items[cpu_index * rings->roles + role];
}

/* The stack copy for a ring of this size. A lost sample is counted and takes evenly from all
 * stacks, while a cut one misleads, so the ring gives up nearly all of its slots first. */
uint32_t ring_stack_copy(size_t ring_size, uint64_t samples_a_second);
/* The same for events that come in bursts, which need more slots. */
uint32_t ring_burst_stack_copy(size_t ring_size, uint64_t samples_a_second);

/* The copy for the stacks at switches, which come far faster than any timer's. */
uint32_t ring_wait_stack_copy(size_t ring_size);

/* Moves every waiting record to the backlog. Gives whether there were any task records. */
bool rings_drain(struct rings *rings, const planned_events *events, struct backlog *backlog);
