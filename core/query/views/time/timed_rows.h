/* What the views with a time axis share: the selected samples, and the time that each represents.
 *
 * A sample is drawn from its timestamp onward, so a range of the picture contains the samples that
 * the `time` filter would keep. */
#pragma once

#include "core/query/tree/call_tree.h"

/* Times and lengths are clamped to this, 73 years, so that adding a few of them cannot overflow. */
#define LATEST_TIME (INT64_C(1) << 61)

struct time_span {
    int64_t from, to;
};

/* Zero-initialise it. */
struct timed_rows {
    struct call_tree tree; /* has `profile`, `event`, `total` and `rows`, in the order stored */
    const struct samples *samples;
    struct amount whole; /* of the event, whatever the selection */
    int64_t duration;    /* of the recording; 0 if the samples have no times */
    int64_t period;      /* the time from one sample of a busy thread to the next; 0 if unknown */
    double unit_ns;      /* nanoseconds per unit of weight; 0 if weights are not times */
    bool has_spans;      /* rows are intervals, and their weight is spread over them */
    bool *idle;          /* by thread: whether it is the kernel's idle task */
};

/* Fails, naming `drawing`, if a selected weight is negative. */
bool timed_rows_select(struct timed_rows *timed, const struct profile *profile,
                       const struct selection *selection, const char *drawing, struct error *err)
    MUST_CHECK;
void timed_rows_free(struct timed_rows *timed);

/* Writes the members `event`, `total`, `whole`, `duration_ns` and `period_ns`. */
void timed_rows_write_heading(const struct timed_rows *timed, struct json_writer *json);

static inline int64_t clamp_time(int64_t time)
{
    return MIN(MAX(time, 0), LATEST_TIME);
}

static inline int64_t row_start(const struct timed_rows *timed, size_t row)
{
    return clamp_time(timed->samples->time[row]);
}

static inline bool row_is_idle(const struct timed_rows *timed, size_t row)
{
    return timed->samples->thread && timed->idle[timed->samples->thread[row]];
}

static inline struct amount row_amount(const struct timed_rows *timed, size_t row)
{
    return spans_amount(&timed->tree.spans, row);
}

/* Returns the part of the row that the `time` filter would keep. */
struct amount row_amount_within(const struct timed_rows *timed, size_t row,
                                struct time_span window);

/* Returns 0 if the length is unknown. */
static inline int64_t row_length(const struct timed_rows *timed, size_t row)
{
    const struct samples *samples = timed->samples;
    if (samples->duration)
        return clamp_time(samples->duration[row]);
    double length = timed->unit_ns > 0 ? (double)samples->weight[row] * timed->unit_ns
                                       : (double)timed->period * samples_count_at(samples, row);
    return (int64_t)MIN(MAX(length, 0), (double)LATEST_TIME);
}

/* Parses `window`, in seconds. Without it, the span is empty. */
bool window_parse(struct time_span *window, struct params *params, struct error *err) MUST_CHECK;
/* Returns the part of the window that is within the limits, or `absent` if there is none. */
struct time_span window_within(struct time_span window, struct time_span limits,
                               struct time_span absent);
void write_span(struct json_writer *json, const char *key, struct time_span span);

/* Bins of equal length. They start at a multiple of that length, so they do not move as a profile
 * grows. */
struct time_grid {
    int64_t start, step;
    uint32_t count;
};

struct time_grid grid_over(struct time_span span, int64_t step);
/* Divides the row's weight among the bins, in proportion to its time in each. Counting it in one
 * bin would cause aliasing stripes between the bins and the sampling period. */
void grid_spread(const struct time_grid *grid, const struct timed_rows *timed, size_t row,
                 double *bins);
/* Returns the weight of one busy CPU in a bin, or 0 if weights are not times. */
double grid_busy_weight(const struct time_grid *grid, const struct timed_rows *timed);
/* Writes the bins as thousandths of `unit`. A bin that is not empty is at least 1. Trailing empty
 * bins are omitted. */
void write_levels(struct json_writer *json, const char *key, const double *bins, size_t count,
                  double unit);

/* Writes the members `unit_weight`, in the event's unit, and `clock`, which says whether that is
 * the weight of one busy CPU. */
void write_unit_weight(const struct timed_rows *timed, struct json_writer *json, double unit);
