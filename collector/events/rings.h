/* The buffers that the kernel writes records into: for each CPU, one for samples and a small one
 * for task records (mappings, names, forks and exits). They are apart so that a flood of samples
 * cannot cost the records that explain later ones, and so that a loss is known for what it is. */
#pragma once

#include "collector/events/planned_event.h"
#include "collector/records/backlog.h"
#include "core/base/error.h"
#include "core/base/map.h"

enum ring_role { RING_SAMPLES, RING_TASKS, RING_ROLES };

struct ring {
    int fd; /* of an idle event on hearth itself, so the ring outlives any thread of the target */
    struct perf_event_mmap_page *control;
    size_t size;
};

struct rings {
    VEC(struct ring) all;      /* RING_ROLES for each CPU in turn */
    uint64_t *unwrapped;       /* room for a record that straddles a ring's end */
    struct map event_by_id;    /* from the kernel's id to the index of the sampled event */
    uint64_t lost[RING_ROLES]; /* as the rings' own records have reported so far */
};

/* Maps the largest rings that the locked-memory budget allows, up to what the rate calls for. */
bool rings_open(struct rings *rings, const u32_vec *cpus, uint64_t samples_a_second,
                struct error *err) MUST_CHECK;
void rings_close(struct rings *rings);

static inline const struct ring *rings_get(const struct rings *rings, size_t cpu_index,
                                           enum ring_role role)
{
    return &rings->all.items[cpu_index * RING_ROLES + role];
}

/* The largest stack copy with which a ring of this size rides out a scheduling delay. */
uint32_t ring_stack_copy(size_t ring_size, uint64_t samples_a_second);

/* Moves every waiting record to the backlog. Gives whether there were any task records. */
bool rings_drain(struct rings *rings, const planned_events *events, struct backlog *backlog);
