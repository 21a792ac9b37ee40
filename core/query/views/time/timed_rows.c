#include "core/query/views/time/timed_rows.h"

#include "core/query/states/idle.h"
#include "core/query/tree/reshape.h"

#include <math.h>
#include <string.h>

static void measure_event(struct timed_rows *timed)
{
    const struct profile *profile = timed->tree.profile;
    const struct event *event = timed->tree.event;
    timed->unit_ns = event_weight_ns(profile, event);
    bool is_time = timed->unit_ns > 0;
    if (event->frequency)
        timed->period = NS_PER_SECOND / event->frequency;
    else if (is_time && !timed->samples->duration && timed->whole.samples)
        timed->period = clamp_time(
            (int64_t)((double)timed->whole.weight * timed->unit_ns / (double)timed->whole.samples));
    if (!timed->samples->time || !timed->samples->rows)
        return;
    int64_t end = profile_fact_number(profile, FACT_DURATION_NS, 0);
    for (size_t row = 0; row < timed->samples->rows; row++) {
        int64_t length = row_length(timed, row);
        end = MAX(end, row_start(timed, row) + MAX(length, 1));
    }
    timed->duration = clamp_time(end);
}

static bool find_idle_threads(struct timed_rows *timed)
{
    const struct profile *profile = timed->tree.profile;
    timed->idle = calloc(profile->threads.count, sizeof *timed->idle);
    for (size_t id = 0; timed->idle && id < profile->threads.count; id++)
        timed->idle[id] = thread_is_idle_task(profile, (thread_id)id);
    return timed->idle;
}

bool timed_rows_select(struct timed_rows *timed, const struct profile *profile,
                       const struct selection *selection, const char *drawing, struct error *err)
{
    struct call_tree *tree = &timed->tree;
    if (!call_tree_select(tree, profile, selection, &timed->whole, err))
        return false;
    if (!selection_rows(selection, profile, tree->event, &tree->rows) || !find_idle_threads(timed))
        return error_no_memory(err);
    timed->has_spans = event_has_spans(profile, tree->event);
    timed->samples =
        &tree->spans.whole->samples; /* the duration does not depend on the selection */
    measure_event(timed);
    timed->samples = &tree->event->samples;
    vec_each(row, &tree->rows) {
        amount_add(&tree->total, row_amount(timed, *row));
        tree->has_negative_weight |= timed->samples->weight[*row] < 0;
    }
    if (timed->duration)
        return call_tree_refuse_negative(tree, drawing, err);
    tree->rows.count = 0;
    return true;
}

void timed_rows_free(struct timed_rows *timed)
{
    call_tree_free(&timed->tree);
    free(timed->idle);
}

void timed_rows_write_heading(const struct timed_rows *timed, struct json_writer *json)
{
    call_tree_write_heading(&timed->tree, json);
    call_tree_write_amount(&timed->tree, json, "whole", timed->whole);
    jw_int(json, "duration_ns", timed->duration);
    jw_int(json, "period_ns", timed->period);
}

struct amount row_amount_within(const struct timed_rows *timed, size_t row, struct time_span window)
{
    if (timed->has_spans)
        return spans_amount_within(&timed->tree.spans, row, window.from, window.to);
    int64_t time = row_start(timed, row);
    return time >= window.from && time < window.to ? row_amount(timed, row) : (struct amount){ 0 };
}

bool window_parse(struct time_span *window, struct params *params, struct error *err)
{
    double seconds[2] = { 0, 0 };
    if (!params_range(params, "window", (double)LATEST_TIME / 1e9,
                      "in seconds from the start, as in 1.5,3", seconds, err))
        return false;
    *window = (struct time_span){ llround(seconds[0] * 1e9), llround(seconds[1] * 1e9) };
    return true;
}

struct time_span window_within(struct time_span window, struct time_span limits,
                               struct time_span absent)
{
    struct time_span part = { MAX(window.from, limits.from), MIN(window.to, limits.to) };
    return part.from < part.to ? part : absent;
}

void write_span(struct json_writer *json, const char *key, struct time_span span)
{
    jw_array(json, key);
    jw_int(json, NULL, span.from);
    jw_int(json, NULL, span.to);
    jw_end_array(json);
}

struct time_grid grid_over(struct time_span span, int64_t step)
{
    int64_t start = span.from / step * step;
    return (struct time_grid){ start, step, (uint32_t)((span.to - start + step - 1) / step) };
}

void grid_spread(const struct time_grid *grid, const struct timed_rows *timed, size_t row,
                 double *bins)
{
    int64_t from = row_start(timed, row) - grid->start, length = row_length(timed, row);
    length = MAX(length, 1);
    int64_t to = MIN(from + length, grid->step * grid->count);
    double rate = (double)timed->samples->weight[row] / (double)length;
    from = MAX(from, 0);
    for (int64_t bin = from / grid->step; from < to; bin++) {
        int64_t edge = MIN((bin + 1) * grid->step, to);
        bins[bin] += rate * (double)(edge - from);
        from = edge;
    }
}

double grid_busy_weight(const struct time_grid *grid, const struct timed_rows *timed)
{
    return timed->unit_ns > 0 ? (double)grid->step / timed->unit_ns : 0;
}

void write_levels(struct json_writer *json, const char *key, const double *bins, size_t count,
                  double unit)
{
    while (count && bins[count - 1] <= 0)
        count--;
    jw_array(json, key);
    for (size_t bin = 0; bin < count; bin++)
        jw_int(json, NULL,
               bins[bin] > 0 ? llround(fmin(fmax(1e3 * bins[bin] / unit, 1), 1e15)) : 0);
    jw_end_array(json);
}

void write_unit_weight(const struct timed_rows *timed, struct json_writer *json, double unit)
{
    jw_double(json, "unit_weight", unit / pow(10, timed->tree.event->decimals));
    jw_bool(json, "clock", timed->unit_ns > 0);
}
