/* Lays one thread's samples out as the boxes of a flame chart.
 *
 * A box is a function that stays on the stack over successive samples. Samples too short to draw
 * are taken a slice of a few pixels at a time, and a slice shows the calls that most of its
 * samples are in. Such a box may hold moments without its function; `busy` tells how many. It may
 * also span gaps of a few pixels, or a thread that is often preempted would be drawn as slivers. */
#pragma once

#include "core/query/time/timed_rows.h"

/* A sample. It lasts until the next one if that is about a period later, and else for a period. */
struct moment {
    int64_t start;
    uint32_t row, node;
};

typedef VEC(struct moment) moment_list;

struct chart_amount {
    struct amount amount;
    int64_t busy; /* the time that the samples last */
};

struct chart_box {
    struct time_span span; /* whole, though it may reach beyond the window */
    struct chart_amount held;
    uint32_t depth;
    uint32_t node; /* 0 for the thread itself; NO_NODE, holding nothing, for short calls */
};

/* Set the fields up to `matches`, and zero the rest. */
struct chart {
    const struct timed_rows *timed;
    const struct call_node *nodes;
    moment_list moments; /* in any order */
    struct time_span window;
    uint32_t width, first_depth, depths;
    const bool *matches; /* by node: whether its stack has a match; or NULL */

    int64_t usual_length;        /* of a sample whose row does not tell */
    VEC(struct chart_box) boxes; /* those of each depth are in the order of time */
    VEC(struct time_span) marks; /* where there are matches, drawn or not */
    uint32_t deepest;            /* of the boxes in the window, at any depth */
};

/* Sorts the moments, and gives the span from the first to the end of the last. */
struct time_span chart_order_moments(struct chart *chart);
/* Once they are in order. */
int64_t chart_moment_end(const struct chart *chart, size_t index);
/* Call it after that, with the window set. False when memory runs out. */
bool chart_lay_out(struct chart *chart) MUST_CHECK;
void chart_free(struct chart *chart);
