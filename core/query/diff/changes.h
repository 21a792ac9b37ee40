/* The change of every function that either side sampled, judged and ranked. */
#pragma once

#include "core/query/diff/comparison.h"

/* Why a difference beyond the noise may be none in the program's work. */
enum doubt {
    DOUBT_NONE,
    DOUBT_UNNAMED,   /* one side has no name for this code */
    DOUBT_INLINED,   /* the weight only moved between a function and its caller */
    DOUBT_TRUNCATED, /* one side lacks more of its callers */
    DOUBT_THREAD,    /* it is a thread's name, which folded stacks hold as a frame */
};

struct function_change {
    const struct match *match;
    const struct evidence *self_sums[SIDES];
    struct evidence total_sums[SIDES];
    struct change self, total;
    enum doubt doubt;   /* of whichever is VERDICT_UNCLEAR, the self first */
    bool is_displaced;  /* its share moved with the usual function's, since others changed */
    double self_growth; /* the part of the self delta above the noise and all doubt, or 0 */
    double own_delta;   /* the delta, less what the usual function did */
};

struct diff_note {
    const char *kind;
    char text[400];
};

/* Zero-initialise it. It borrows from the comparison. */
struct changes {
    const struct comparison *comparison;
    VEC(struct function_change) rows; /* what matters most comes first */
    size_t changed;                   /* rows for which function_has_changed */
    /* Of the rows whose self is within the noise, that with the most noise; or NULL. */
    const struct function_change *noisiest;
    VEC(struct diff_note) notes; /* what to know before trusting the rows */
};

/* False when memory runs out. */
bool changes_build(struct changes *changes, const struct comparison *comparison) MUST_CHECK;
void changes_free(struct changes *changes);

static inline bool function_has_changed(const struct function_change *row)
{
    return is_change(row->self.verdict) || is_change(row->total.verdict);
}

/* Whether it has changed, or may have for all that is known. */
static inline bool function_differs(const struct function_change *row)
{
    return row->self.verdict != VERDICT_SAME || row->total.verdict != VERDICT_SAME;
}

/* "appeared", "vanished" or "both". */
const char *function_presence(const struct function_change *row);
