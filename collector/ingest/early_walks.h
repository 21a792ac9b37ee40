/* Unwinds a batch of samples on several threads, before the ingest takes them in order.
 *
 * The ingest's thread is one of them, so nothing that they read changes meanwhile. They write
 * nothing shared, and use only the rules and locations that are known. A sample that needs more, or
 * whose process has JIT code or changes its mappings before its turn, is unwound in its turn. So
 * the profile is the same as without them. */
#pragma once

#include "collector/ingest/code_lookup.h"
#include "collector/ingest/jit_tracker.h"

struct early_walk {
    uint64_t layout; /* of the process, for which it holds */
    stack_id known;  /* the outermost `known_depth` callers, which the profile already has */
    uint32_t known_depth;
    /* The rest are those of struct unwound_stack. */
    uint64_t copy_end, wanted_address, highest_sp, root_sp, root_pc;
    enum unwind_end end;
    uint32_t count;
    location_id locations[];
};

void early_walk_restore(const struct early_walk *walk, struct unwound_stack *unwound);

struct early_walks;

/* Returns NULL if memory runs out. */
struct early_walks *early_walks_new(const struct jit_tracker *jits,
                                    const struct code_lookup *lookup, const struct arch *arch,
                                    size_t helpers);
/* Sets `early_walk` in the samples that it could unwind. Each is valid until the next call, and for
 * as long as the profile keeps its locations and stacks. */
void early_walks_run(struct early_walks *walks, struct record *const *records, size_t count);
void early_walks_free(struct early_walks *walks); /* accepts NULL */
