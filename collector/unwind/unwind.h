/* Unwinds one sample's user stack from the leaf toward the root, and determines whether it got
 * there. It knows nothing about files or profiles: it asks its caller what is at each address. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/frame_size.h"

/* What is known about one address. The location is the caller's own ID for it. */
struct code_site {
    const struct rule *rule;
    uint32_t location;
    bool is_synthetic; /* a return address that no call precedes */
    bool is_suspect;   /* a synthetic one that nothing explains, so it may be data */
};

struct code_finder {
    void *context;
    /* Returns false if no code is mapped there. */
    bool (*find)(void *context, uint64_t pc, bool is_return_address, struct code_site *site);
    /* Returns the rule to try if the frame's own is missing or fails, or NULL to stop. */
    const struct rule *(*fallback_rule)(void *context);
    /* For a frame that needs the frame pointer, where the sample has none. */
    struct frame_size (*frame_size)(void *context, uint64_t pc, bool is_return_address);
    /* Returns whether `pc` can be a return address. Unlike `find`, it symbolizes nothing. */
    bool (*is_return_address)(void *context, uint64_t pc);
    /* Returns the rule that the instructions prove, as analyze_return_address does, or NULL. */
    const struct rule *(*proven_rule)(void *context, uint64_t pc, bool is_return_address);
    /* Returns the target of the direct call before a return address, or 0. */
    uint64_t (*call_target)(void *context, uint64_t pc);
    /* Returns the location that represents missing frames in the middle of a stack. */
    uint32_t (*gap)(void *context);
};

enum unwind_end {
    UNWIND_ROOT,         /* the last frame is provably the outermost */
    UNWIND_OUT_OF_STACK, /* the next frame is beyond the copy */
    UNWIND_NO_RULE,
    UNWIND_NO_REGISTER,  /* the rule needs a register that the sample lacks */
    UNWIND_BAD_RETURN,   /* the rule led to something that is not a return address */
    UNWIND_SIGNAL_STACK, /* the copy is of a signal handler's own stack */
    UNWIND_STACK_SWITCH, /* the next frame is on another stack */
};

/* A copy of 2 MB contains fewer frames than this. */
enum { UNWIND_MAX_FRAMES = (2 << 20) / 16 + 1024 };

enum { MAX_PRESERVED_REGISTERS = 11 };

/* A frame's registers: at the sample if it was interrupted, or else once its callee has returned.
 * Each is 0 if it is not known. */
struct native_frame {
    uint64_t pc, sp, fp;
    uint64_t preserved[MAX_PRESERVED_REGISTERS]; /* those that survive a call, in DWARF's order */
    bool is_interrupted;
};

struct unwound_stack {
    uint32_t locations[UNWIND_MAX_FRAMES]; /* leaf first */
    struct native_frame *frames;           /* as many, filled in unless it is NULL */
    size_t count;
    enum unwind_end end;
    uint64_t copy_end, wanted_address; /* after UNWIND_OUT_OF_STACK; the latter may be 0 */
    uint64_t highest_sp;               /* of the frames within the copy */
    uint64_t root_sp, root_pc;         /* of a root that made a real call; otherwise root_sp is 0 */
};

/* Returns the register with this DWARF number, or 0 if the sample lacks it. */
uint64_t unwind_sampled_register(const struct arch *arch, const struct sample_record *sample,
                                 unsigned number);

static inline bool has_precise_user_leaf(const struct sample_record *sample)
{
    return sample->ip_is_precise && !sample->in_kernel && sample->ip;
}

/* Returns whether the sample's pc and its stack may be from different moments. */
bool unwind_may_have_skidded(const struct arch *arch, const struct sample_record *sample);

/* The sample must have registers. */
void unwind_sample(struct unwound_stack *unwound, const struct arch *arch,
                   const struct sample_record *sample, const struct code_finder *finder);
