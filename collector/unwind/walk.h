/* Walks one sample's user stack from the leaf toward the root. It knows nothing of files or
 * profiles: it asks its caller what lies at each address. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/frame_size.h"

/* What is known of one address. The location is the caller's own name for it. */
struct code_site {
    const struct rule *rule;
    uint32_t location;
    bool is_planted; /* a return address that no call precedes */
};

struct code_finder {
    void *context;
    /* False if no code is mapped there. */
    bool (*find)(void *context, uint64_t pc, bool is_return_address, struct code_site *site);
    /* Where a rule is missing or leads nowhere: the rule to try instead, or NULL to stop. */
    const struct rule *(*last_resort)(void *context);
    /* For a frame that needs the frame pointer, where the sample has none. May be NULL. */
    struct frame_size (*frame_size)(void *context, uint64_t pc, bool is_return_address);
    /* With that: whether mapped code at `pc` can be returned to. Unlike `find`, it names nothing.
     */
    bool (*is_return_address)(void *context, uint64_t pc);
};

enum walk_end {
    WALK_ROOT,         /* the last frame is provably the outermost */
    WALK_OUT_OF_STACK, /* the next frame lies beyond the copy */
    WALK_NO_RULE,
};

/* A copy of 64 KB holds fewer frames than this. */
enum { WALK_MAX_FRAMES = 16384 + 1024 };

struct walk {
    uint32_t locations[WALK_MAX_FRAMES]; /* leaf first */
    size_t count;
    enum walk_end end;
    uint64_t copy_end, wanted_address; /* after WALK_OUT_OF_STACK; the latter may be 0 */
    uint64_t root_sp, root_pc;         /* of a root that made a true call; or else the first is 0 */
};

/* By its DWARF number; 0 if the sample lacks it. */
uint64_t walk_sampled_register(const struct arch *arch, const struct sample_record *sample,
                               unsigned number);

/* The sample must have registers. */
void walk_stack(struct walk *walk, const struct arch *arch, const struct sample_record *sample,
                const struct code_finder *finder);
