/* What the views with a time axis share: the selected samples, and the time that each stands for.
 *
 * A sample is drawn from its time onward, so a range of the picture holds the samples that the
 * `time` filter would keep. */
#pragma once

#include "core/query/call_tree.h"

/* Times and lengths are cut to this, 73 years, so that a few of them can be added. */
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
    double unit_ns;      /* if weights are times, the nanoseconds in 1 of them; else 0 */
    bool has_spans;      /* so that a part of a row's time has a part of its weight */
    bool *idle;          /* by thread: whether it is the task that the kernel runs on an idle CPU */
};

/* Fails, naming `drawing`, if a selected weight is negative. */
bool timed_rows_select(struct timed_rows *timed, const struct profile *profile,
                       const struct selection *selection, const char *drawing, struct error *err)
    MUST_CHECK;
void timed_rows_free(struct timed_rows *timed);

/* The members `event`, `total`, `whole`, `duration_ns` and `period_ns`. */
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

/* What the `time` filter would keep of the row. */
struct amount row_amount_within(const struct timed_rows *timed, size_t row,
                                struct time_span window);

/* 0 if nothing tells. */
static inline int64_t row_length(const struct timed_rows *timed, size_t row)
{
    const struct samples *samples = timed->samples;
    if (samples->duration)
        return clamp_time(samples->duration[row]);
    double length = timed->unit_ns > 0 ? (double)samples->weight[row] * timed->unit_ns
                                       : (double)timed->period * samples_count_at(samples, row);
    return (int64_t)MIN(MAX(length, 0), (double)LATEST_TIME);
}

/* Takes `window`, in seconds. Without it the span stays empty. */
bool window_parse(struct time_span *window, struct params *params, struct error *err) MUST_CHECK;
/* The part of the window within the limits, or `absent` if there is none. */
struct time_span window_within(struct time_span window, struct time_span limits,
                               struct time_span absent);
void write_span(struct json_writer *json, const char *key, struct time_span span);

/* Equal bins. They start at a multiple of their length, so they stay put as a profile grows. */
struct time_grid {
    int64_t start, step;
    uint32_t count;
};

struct time_grid grid_over(struct time_span span, int64_t step);
/* Shares the row's weight among the bins by how much of its time lies in each. Counting it in one
 * bin would draw stripes where the bins and the sampling beat against each other. */
void grid_spread(const struct time_grid *grid, const struct timed_rows *timed, size_t row,
                 double *bins);
/* The weight that one busy CPU gives a bin, or 0 if weights are not times. */
double grid_busy_weight(const struct time_grid *grid, const struct timed_rows *timed);
/* Writes bins as thousandths of `unit`, at least 1 if not empty, and without the empty tail. */
void write_levels(struct json_writer *json, const char *key, const double *bins, size_t count,
                  double unit);

/* The members `unit_weight`, in the event's unit, and `clock`: whether that is one busy CPU's. */
void write_unit_weight(const struct timed_rows *timed, struct json_writer *json, double unit);
