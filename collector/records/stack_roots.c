#include "collector/records/stack_roots.h"

#include <string.h>

#define DISABLED UINT64_MAX

void stack_roots_set(struct stack_roots *roots, uint32_t tid, uint64_t end, uint64_t return_address)
{
    struct stack_root *root = &roots->by_tid[tid % STACK_ROOT_BUCKETS];
    if (root->end == DISABLED || (root->end == end && root->return_address == return_address))
        return;
    root->end = end;
    root->return_address = return_address;
}

void stack_roots_disable(struct stack_roots *roots, uint32_t tid)
{
    roots->by_tid[tid % STACK_ROOT_BUCKETS].end = DISABLED;
}

void stack_roots_trim(const struct stack_roots *roots, uint32_t tid, struct sample_record *sample)
{
    const struct stack_root *root = &roots->by_tid[tid % STACK_ROOT_BUCKETS];
    uint64_t sp = sample_register(sample, roots->sp_index), size = root->end - sp, last_word;
    if (!sp || size < sizeof last_word || size > sample->stack_size)
        return;
    memcpy(&last_word, sample->stack + size - sizeof last_word, sizeof last_word);
    if (last_word != root->return_address)
        return;
    sample->stack_size = size;
    sample->stack_ended_early = false;
    sample->stack_trimmed = true;
}
