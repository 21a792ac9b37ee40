#include "collector/sources/perf/stack_copies.h"

#include <errno.h>

/* BPF cannot copy for a tracepoint, and a waker's innermost frames matter most. */
enum { WAKER_STACK_BYTES = 16 << 10 };

static void note_refusal(struct stack_copies *copies, const struct planned_event *event)
{
    error_set(&copies->why_not_bpf, ENOTSUP, "the event %s cannot run it", event->spec.name);
}

void stack_copies_open(struct stack_copies *copies, const struct sampling_plan *plan,
                       const struct sampling_request *request)
{
    bool is_of_use = switch_plan_has_stacks(&plan->switches);
    vec_each(event, &plan->events)
        is_of_use |= !event_is_tracepoint(&event->spec);
    if (request->without_bpf)
        error_set(&copies->why_not_bpf, ECANCELED, "--no-bpf turned it off");
    else if (is_of_use)
        copies->bpf = bpf_copier_open(&copies->why_not_bpf);
    else if (plan->events.count)
        note_refusal(copies, &plan->events.items[0]);
}

static bool join_rings(struct stack_copies *copies, struct rings *rings)
{
    for (size_t i = 0; i < rings->all.count; i++) {
        struct ring *ring = &rings->all.items[i];
        size_t role = i % rings->roles;
        enum copy_use use = role == RING_SAMPLES ? COPY_FOR_SAMPLES : COPY_FOR_WAITS;
        if (role != RING_SAMPLES && role != RING_WAIT_STACKS)
            continue;
        ring->copy.read_bytes =
            &bpf_copier_memory(copies->bpf)->read_bytes[output_index(ring->cpu, use)];
        if (!bpf_copier_add_ring(copies->bpf, use, ring->cpu, ring->fd, &ring->piece_id,
                                 &copies->why_not_bpf))
            return false;
    }
    return true;
}

/* BPF's usual copy is as large as the kernel's would be. */
static struct copy_limits limits_for(size_t ring_size, uint32_t fitting, uint32_t wanted)
{
    uint32_t usual = (uint32_t)MIN(wanted ? wanted : fitting, ring_size / 4);
    return (struct copy_limits){ .usual_bytes = usual,
                                 .max_bytes = wanted ? usual : ring_deep_stack_copy(ring_size),
                                 .max_unread_bytes = (uint32_t)(ring_size / 4 * 3),
                                 .max_interval_ns = NS_PER_SECOND };
}

/* Returns the most that the event can copy. */
static uint32_t plan_event(struct stack_copies *copies, struct planned_event *event, size_t index,
                           enum copy_use use, struct copy_limits limits)
{
    event->attr.sample_stack_user = limits.usual_bytes;
    if (!copies->bpf)
        return limits.usual_bytes;
    bool is_wait = use == COPY_FOR_WAITS;
    if ((is_wait || index < TAG_OF_WAITS) &&
        bpf_copier_adopt(copies->bpf, event, is_wait ? TAG_OF_WAITS : index)) {
        bpf_copier_memory(copies->bpf)->limits[use] = limits;
        return limits.max_bytes;
    }
    note_refusal(copies, event);
    return limits.usual_bytes;
}

void stack_copies_plan(struct stack_copies *copies, struct sampling_plan *plan, struct rings *rings,
                       uint32_t wanted)
{
    if (copies->bpf && !join_rings(copies, rings))
        stack_copies_close(copies);
    if (switch_plan_has_stacks(&plan->switches)) {
        size_t size = rings_get(rings, 0, RING_WAIT_STACKS)->size;
        plan_event(copies, &plan->switches.stacks, 0, COPY_FOR_WAITS,
                   limits_for(size, ring_wait_stack_copy(size), wanted));
    }
    plan->switches.waker_stacks.attr.sample_stack_user = WAKER_STACK_BYTES;
    size_t size = rings_get(rings, 0, RING_SAMPLES)->size;
    uint32_t fitting = plan->rate_is_guessed ? ring_burst_stack_copy(size, plan->samples_per_second)
                                             : ring_stack_copy(size, plan->samples_per_second);
    struct copy_limits limits = limits_for(size, fitting, wanted);
    if (!plan->rate_is_guessed && plan->samples_per_second)
        limits.max_interval_ns = (uint32_t)(NS_PER_SECOND / plan->samples_per_second);
    plan->stack_bytes = limits.max_bytes;
    for (size_t i = 0; i < plan->events.count; i++) {
        uint32_t bytes = plan_event(copies, &plan->events.items[i], i, COPY_FOR_SAMPLES, limits);
        plan->stack_bytes = MIN(plan->stack_bytes, bytes);
    }
}

void stack_copies_close(struct stack_copies *copies)
{
    bpf_copier_close(copies->bpf);
    copies->bpf = NULL;
}
