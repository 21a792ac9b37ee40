/* The runs that one side of a comparison consists of. */
#pragma once

#include "core/profile/runs.h"
#include "core/query/select/selection.h"

enum side_kind {
    SIDE_COMPLETE, /* launched, and recorded from start to end */
    SIDE_CRASHED,
    SIDE_INTERRUPTED,
    SIDE_WINDOW,   /* part of a longer run: attached, paused, or a range of time */
    SIDE_IMPORTED, /* its file does not say */
};

/* Zero-initialise it. */
struct side_runs {
    enum side_kind kind;
    VEC(struct run) runs;    /* those that the selection allows; none for a range of time */
    u32_vec batch_of_labels; /* by label set, if there are several runs */
};

/* Returns false if memory runs out. */
bool side_runs_find(struct side_runs *runs, const struct profile *profile,
                    const struct selection *selection) MUST_CHECK;
void side_runs_free(struct side_runs *runs);

static inline uint32_t side_runs_count(const struct side_runs *runs)
{
    return runs->runs.count ? (uint32_t)runs->runs.count : 1;
}
