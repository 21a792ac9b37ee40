/* How far a profile can be trusted: what was lost, throttled, truncated, unnamed or never sampled,
 * each with a sentence and a remedy. Shares of weight are those of the first event that has
 * samples, or of the waits where theirs are larger. Shares of CPU time are those of the first clock
 * or count of cycles. */
#pragma once

#include "core/query/selection.h"

enum { TRUNCATION_REASONS = TRUNCATED_CHAIN_LOST + 1, MOST_UNNAMED_MODULES = 5 };

/* How whoever made the profile could record with full rights, as an imperative clause. */
const char *rights_remedy(const struct profile *profile);

struct finding {
    const char *kind;
    double share;
    bool significant;   /* large enough to mislead, so worth a line in the terminal */
    bool offers_kernel; /* its remedy says what root would add */
    char text[512], remedy[320];
};

/* One of the profile's own notices, or one about its state. */
struct remark {
    const char *kind;
    char *text, *remedy;
};

struct unnamed_module {
    module_id module;
    double share; /* of the weight, by the innermost frame */
};

/* The stacks that were cut for the commonest reason. */
struct usual_cut {
    uint32_t reason;
    function_id function; /* the outermost that was found, in the module where most were cut */
    bool is_deep;         /* most have more frames than the kernel's call chain holds */
};

/* What the stacks themselves show. */
struct stack_quality {
    const char *of_waits; /* NULL for samples; else the time that the shares are of, in words */
    double truncated;
    double truncated_by[TRUNCATION_REASONS]; /* by enum truncation; 0 is any other reason */
    struct usual_cut usual_cut;
    double unnamed_leaves, unnamed_frames;
    struct unnamed_module unnamed_modules[MOST_UNNAMED_MODULES]; /* the largest first */
    size_t unnamed_module_count;
};

/* Zero-initialise it. It borrows from the profile. */
struct quality {
    int64_t lost_samples;
    struct stack_quality most_truncated, most_unnamed;
    struct finding findings[8]; /* each share that is known, even if it is 0 */
    size_t finding_count;
    VEC(struct remark) notices;
};

bool quality_assess(struct quality *quality, const struct profile *profile, struct error *err)
    MUST_CHECK;
void quality_free(struct quality *quality);

/* False when memory runs out. */
bool stack_quality_measure(struct stack_quality *result, const struct profile *profile,
                           const struct event *event) MUST_CHECK;

/* The name in JSON of a reason below TRUNCATION_REASONS. */
const char *truncation_key(uint32_t reason);

/* For a file that was not whole, what happened to it and what to do. False if it was whole. */
bool describe_ending(const struct profile *profile, struct finding *finding);
