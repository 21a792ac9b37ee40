/* How one function differs between the two sides: a row of the table of changes. */
#pragma once

#include "core/query/views/diff/matching.h"
#include "core/query/views/diff/noise.h"

/* Why a difference beyond the noise may not be a change in the program's work. */
enum diff_warning {
    WARNING_NONE,
    WARNING_UNNAMED,   /* one side has no name for this code */
    WARNING_INLINED,   /* the weight only moved between a function and its caller */
    WARNING_TRUNCATED, /* one side lacks more of its callers */
    WARNING_THREAD,    /* it is a thread's name, which folded stacks store as a frame */
};

struct function_change {
    const struct match *match;
    const struct sample_sums *self_sums[SIDES];
    struct sample_sums total_sums[SIDES];
    struct change self, total;
    enum diff_warning warning; /* why `self`, or else `total`, is VERDICT_UNCLEAR */
    bool is_displaced;         /* its share changed only because other functions did */
    bool is_inherited;         /* its total changed only because that of one callee did */
    double growth[EXTENTS];    /* the part of each delta that is a regression: see growth.h */
    uint32_t depth;            /* of its deepest call */
    double importance;         /* orders rows with the same kind of change */
};

typedef VEC(struct function_change) function_changes;

static inline bool function_has_changed(const struct function_change *row)
{
    return is_change(row->self.verdict) || is_change(row->total.verdict);
}

/* Whether the function has changed, or may have. */
static inline bool function_differs(const struct function_change *row)
{
    return row->self.verdict != VERDICT_SAME || row->total.verdict != VERDICT_SAME;
}
