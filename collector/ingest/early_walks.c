#include "collector/ingest/early_walks.h"

#include "collector/ingest/work_pool.h"

enum { RESULT_WORDS = 1 << 17 };

/* What one thread writes. */
struct walker {
    const struct code_lookup *lookup;
    const struct tracked_process *process;
    const struct arch *arch;
    bool gave_up;
    uint64_t batch;
    size_t used;
    struct unwound_stack unwound;
    uint64_t results[RESULT_WORDS];
};

struct early_walks {
    const struct jit_tracker *jits;
    const struct arch *arch;
    struct work_pool *pool;
    struct record *const *records;
    uint64_t batch;
    struct walker walkers[];
};

static bool give_up(void *context)
{
    ((struct walker *)context)->gave_up = true;
    return false;
}

static bool find_known_code(void *context, uint64_t pc, bool is_return_address,
                            struct code_site *site)
{
    struct walker *walker = context;
    const struct code_site *known =
        code_lookup_known_site(walker->lookup, walker->process, pc, is_return_address);
    if (!known)
        return give_up(walker);
    *site = *known;
    return true;
}

/* Without JIT code, only i386 has such a rule. */
static const struct rule *no_fallback_rule(void *context)
{
    struct walker *walker = context;
    walker->gave_up |= walker->arch == &arch_i386;
    return NULL;
}

/* The other questions read a binary's instructions, or add to the profile. */

static struct frame_size no_frame_size(void *walker, uint64_t pc, bool is_return_address)
{
    (void)pc, (void)is_return_address;
    return (struct frame_size){ .is_known = give_up(walker) };
}

static bool no_return_address(void *walker, uint64_t pc)
{
    (void)pc;
    return give_up(walker);
}

static const struct rule *no_proven_rule(void *walker, uint64_t pc, bool is_return_address)
{
    (void)pc, (void)is_return_address;
    give_up(walker);
    return NULL;
}

static uint64_t no_call_target(void *walker, uint64_t pc)
{
    (void)pc;
    return give_up(walker);
}

static uint32_t no_gap(void *walker)
{
    return give_up(walker);
}

static void find_known_callers(struct early_walk *walk, const struct builder *builder)
{
    for (size_t i = walk->count; i-- > 1; walk->known_depth++) {
        stack_id longer = builder_known_stack(builder, walk->known, walk->locations[i]);
        if (!longer)
            return;
        walk->known = longer;
    }
}

static const struct early_walk *keep_walk(struct walker *walker, const struct builder *builder)
{
    const struct unwound_stack *unwound = &walker->unwound;
    size_t bytes = unwound->count * sizeof *unwound->locations;
    size_t words = (sizeof(struct early_walk) + bytes + 7) / 8;
    if (words > RESULT_WORDS - walker->used)
        return NULL;
    struct early_walk *walk = (struct early_walk *)(walker->results + walker->used);
    walker->used += words;
    *walk = (struct early_walk){ .layout = walker->process->layout,
                                 .copy_end = unwound->copy_end,
                                 .wanted_address = unwound->wanted_address,
                                 .highest_sp = unwound->highest_sp,
                                 .root_sp = unwound->root_sp,
                                 .root_pc = unwound->root_pc,
                                 .end = unwound->end,
                                 .count = (uint32_t)unwound->count };
    memcpy(walk->locations, unwound->locations, bytes);
    if (unwound->end == UNWIND_ROOT)
        find_known_callers(walk, builder);
    return walk;
}

void early_walk_restore(const struct early_walk *walk, struct unwound_stack *unwound)
{
    unwound->copy_end = walk->copy_end;
    unwound->wanted_address = walk->wanted_address;
    unwound->highest_sp = walk->highest_sp;
    unwound->root_sp = walk->root_sp;
    unwound->root_pc = walk->root_pc;
    unwound->end = walk->end;
    unwound->count = walk->count;
    memcpy(unwound->locations, walk->locations, walk->count * sizeof *walk->locations);
}

static bool has_stack_copy(const struct record *record)
{
    return record->kind == RECORD_SAMPLE && record->sample.stack_size &&
           record->sample.domain == DOMAIN_HOST;
}

static const struct early_walk *walk_sample(const struct early_walks *walks, struct walker *walker,
                                            const struct record *record)
{
    const struct tasks *tasks = walks->jits->tasks;
    const struct tracked_thread *thread = tasks_find(tasks, record->pid, record->tid);
    walker->arch = arch_for_sample(walks->arch, record->sample.register_abi);
    if (!thread || !walker->arch || jit_tracker_follows(walks->jits, record->pid))
        return NULL;
    walker->process = thread->process;
    walker->gave_up = false;
    struct code_finder finder = { .context = walker,
                                  .find = find_known_code,
                                  .fallback_rule = no_fallback_rule,
                                  .frame_size = no_frame_size,
                                  .is_return_address = no_return_address,
                                  .proven_rule = no_proven_rule,
                                  .call_target = no_call_target,
                                  .gap = no_gap };
    unwind_sample(&walker->unwound, walker->arch, &record->sample, &finder);
    return walker->gave_up || !walker->unwound.count ? NULL : keep_walk(walker, tasks->builder);
}

static void walk_range(void *context, size_t thread, size_t first, size_t end)
{
    struct early_walks *walks = context;
    struct walker *walker = &walks->walkers[thread];
    if (walker->batch != walks->batch)
        walker->used = 0;
    walker->batch = walks->batch;
    for (size_t i = first; i < end; i++) {
        struct record *record = walks->records[i];
        if (i + 1 < end)
            record_prefetch(walks->records[i + 1]);
        if (has_stack_copy(record))
            record->sample.early_walk = walk_sample(walks, walker, record);
    }
}

struct early_walks *early_walks_new(const struct jit_tracker *jits,
                                    const struct code_lookup *lookup, const struct arch *arch,
                                    size_t helpers)
{
    struct early_walks *walks = calloc(1, sizeof *walks + (helpers + 1) * sizeof *walks->walkers);
    if (!walks || !(walks->pool = work_pool_new(helpers, walk_range, walks))) {
        free(walks);
        return NULL;
    }
    walks->jits = jits;
    walks->arch = arch;
    for (size_t i = 0; i <= helpers; i++)
        walks->walkers[i].lookup = lookup;
    return walks;
}

void early_walks_run(struct early_walks *walks, struct record *const *records, size_t count)
{
    walks->records = records;
    walks->batch++;
    work_pool_run(walks->pool, count);
}

void early_walks_free(struct early_walks *walks)
{
    if (walks)
        work_pool_free(walks->pool);
    free(walks);
}
