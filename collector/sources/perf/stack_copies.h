/* Decides who copies the stacks of each event, BPF or the kernel, and how much of them. */
#pragma once

#include "collector/events/sampling_plan.h"
#include "collector/sources/bpf/copier.h"
#include "collector/sources/perf/rings.h"

struct stack_copies {
    struct bpf_copier *bpf;   /* NULL if no event uses it */
    struct error why_not_bpf; /* a clause, if some event has the kernel's copy */
};

/* Loads the BPF program if it may be of use. It cannot fail, since the kernel's copy remains. */
void stack_copies_open(struct stack_copies *copies, const struct sampling_plan *plan,
                       const struct sampling_request *request);
/* Completes the plan's attrs for these rings. `wanted` is the size that the user chose, or 0. */
void stack_copies_plan(struct stack_copies *copies, struct sampling_plan *plan, struct rings *rings,
                       uint32_t wanted);
void stack_copies_close(struct stack_copies *copies);

static inline bool stack_copies_are_all_bpf(const struct stack_copies *copies)
{
    return copies->bpf && !copies->why_not_bpf.code;
}
