/* Lays out one thread's samples as the boxes of a flame chart.
 *
 * A box is a function that stays on the stack over successive samples. Samples that are too short
 * to draw are grouped into buckets of a few pixels, and a bucket shows the calls that most of its
 * samples are in. So a box may cover samples that lack its function; `busy` counts only those that
 * have it. A box may also bridge gaps of a few pixels, because a thread that is often preempted
 * would otherwise be drawn as slivers. */
#pragma once

#include "core/query/views/time/timed_rows.h"

/* A sample lasts until the next one if that is about one period later, and otherwise for one
 * period. */
struct chart_sample {
    int64_t start;
    uint32_t row, node;
};

typedef VEC(struct chart_sample) chart_sample_list;

struct chart_amount {
    struct amount amount;
    int64_t busy; /* the time that the samples last */
};

struct chart_box {
    struct time_span span; /* not clipped to the window */
    struct chart_amount sum;
    uint32_t depth;
    uint32_t node; /* 0 for the thread itself; NO_NODE for calls too short to draw */
};

/* Set the fields up to `matches`, and zero the rest. */
struct chart {
    const struct timed_rows *timed;
    const struct call_node *nodes;
    chart_sample_list samples; /* in any order */
    struct time_span window;
    uint32_t width, first_depth, depths;
    const bool *matches; /* by node: whether its stack has a match; or NULL */

    int64_t default_length;      /* for a sample whose row has no length */
    VEC(struct chart_box) boxes; /* in time order within each depth */
    VEC(struct time_span) marks; /* where there are matches, drawn or not */
    uint32_t deepest;            /* of the boxes in the window, at any depth */
};

/* Sorts the samples, and returns the span from the first to the end of the last. */
struct time_span chart_sort_samples(struct chart *chart);
/* The samples must be sorted. */
int64_t chart_sample_end(const struct chart *chart, size_t index);
/* The samples must be sorted and the window set. Returns false if memory runs out. */
bool chart_lay_out(struct chart *chart) MUST_CHECK;
void chart_free(struct chart *chart);
