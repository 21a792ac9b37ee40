/* Walks one sample's user stack from the leaf toward the root, and decides whether it got there.
 * It knows nothing of files or profiles: it asks its caller what lies at each address. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/frame_size.h"

/* What is known of one address. The location is the caller's own name for it. */
struct code_site {
    const struct rule *rule;
    uint32_t location;
    bool is_planted;  /* a return address that no call precedes */
    bool is_doubtful; /* and that nothing else explains, so it may be data */
};

struct code_finder {
    void *context;
    /* False if no code is mapped there. */
    bool (*find)(void *context, uint64_t pc, bool is_return_address, struct code_site *site);
    /* Where a rule is missing or leads nowhere: the rule to try instead, or NULL to stop. */
    const struct rule *(*last_resort)(void *context);
    /* For a frame that needs the frame pointer, where the sample has none. */
    struct frame_size (*frame_size)(void *context, uint64_t pc, bool is_return_address);
    /* Whether mapped code at `pc` can be returned to. Unlike `find`, it names nothing. */
    bool (*is_return_address)(void *context, uint64_t pc);
    /* The rule that the instructions prove, as trace_return_address does; or NULL. */
    const struct rule *(*proven_rule)(void *context, uint64_t pc, bool is_return_address);
    /* The target of the direct call before a return address, or 0. */
    uint64_t (*call_target)(void *context, uint64_t pc);
    /* The location that stands for missing frames in the middle of a stack. */
    uint32_t (*gap)(void *context);
};

enum walk_end {
    WALK_ROOT,         /* the last frame is provably the outermost */
    WALK_OUT_OF_STACK, /* the next frame lies beyond the copy */
    WALK_NO_RULE,
    WALK_NO_REGISTER,  /* the rule needs a register that the sample lacks */
    WALK_BAD_RETURN,   /* the rule led to something that is not a return address */
    WALK_SIGNAL_STACK, /* the copy is of a signal handler's own stack */
    WALK_STACK_SWITCH, /* the next frame is on another stack */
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

struct walk_start {
    uint64_t pc;       /* to use instead of the sample's, unless it is 0 */
    bool may_disagree; /* the pc may be from another moment than the other registers */
};

/* The sample must have registers. */
void walk_stack(struct walk *walk, const struct arch *arch, const struct sample_record *sample,
                struct walk_start start, const struct code_finder *finder);
