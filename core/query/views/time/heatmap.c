#include "core/query/views/time/heatmap.h"

#include "core/query/select/selection_params.h"
#include "core/query/views/time/timed_rows.h"

enum { DEFAULT_COLUMNS = 120, MIN_COLUMNS = 10, MAX_COLUMNS = 1000 };
enum { MIN_ROWS = 5 };
/* About two, so that 999 Hz gets the cells of 1000 Hz. */
static const double MIN_PERIODS_IN_CELL = 1.9;
static const int64_t MIN_COLUMN_NS = 1000;
/* Each of these divides every possible column length. */
static const uint32_t row_counts[] = { 50, 20, 10, MIN_ROWS };

struct heatmap {
    struct time_grid grid; /* of cells, column after column */
    uint32_t rows;
    VEC(struct amount) amounts;
    VEC(double) spread;
};

static void heatmap_free(struct heatmap *map)
{
    vec_free(&map->amounts);
    vec_free(&map->spread);
}

/* The lengths go 1, 2, 5, 10 and so on. Past 10 s they are round clock times. */
static int64_t next_round_length(int64_t length)
{
    static const int64_t clock_seconds[] = { 30, 60, 120, 300, 600, 1800, 3600 };
    if (length < 10 * NS_PER_SECOND) {
        int64_t digit = length;
        while (digit % 10 == 0)
            digit /= 10;
        return digit == 2 ? length / 2 * 5 : length * 2;
    }
    for (size_t i = 0; i < COUNT_OF(clock_seconds); i++)
        if (clock_seconds[i] * NS_PER_SECOND > length)
            return clock_seconds[i] * NS_PER_SECOND;
    return length * 2;
}

/* A column is one second, unless that makes too many or too few columns. */
static int64_t choose_column(const struct timed_rows *timed, int64_t window_length,
                             uint32_t max_columns)
{
    for (int64_t column = MIN_COLUMN_NS;; column = next_round_length(column)) {
        bool fits = window_length / column <= max_columns;
        bool can_contain_samples = column / MIN_ROWS >= timed->period || column >= timed->duration;
        bool is_long_enough =
            column >= NS_PER_SECOND || window_length / next_round_length(column) < MIN_COLUMNS;
        if (fits && can_contain_samples && is_long_enough)
            return column;
    }
}

static void add_to_cells(struct heatmap *map, const struct timed_rows *timed, size_t row,
                         int64_t end)
{
    const struct time_grid *grid = &map->grid;
    int64_t time = row_start(timed, row), length = timed->has_spans ? row_length(timed, row) : 0;
    int64_t until = MIN(time + MAX(length, 1), end);
    for (time = MAX(time, grid->start); time < until;) {
        int64_t cell = (time - grid->start) / grid->step, left = grid->start + cell * grid->step;
        time = left + grid->step;
        amount_add(&map->amounts.items[cell],
                   row_amount_within(timed, row, (struct time_span){ left, time }));
    }
}

static bool fill_cells(struct heatmap *map, const struct timed_rows *timed, struct time_span window,
                       uint32_t max_columns)
{
    int64_t column = choose_column(timed, window.to - window.from, max_columns);
    for (size_t i = 0; i < COUNT_OF(row_counts); i++) {
        map->rows = row_counts[i];
        if ((double)column / map->rows >= MIN_PERIODS_IN_CELL * (double)timed->period)
            break;
    }
    struct time_grid columns = grid_over(window, column);
    int64_t end = MIN(columns.start + column * columns.count, timed->duration);
    map->grid = grid_over((struct time_span){ columns.start, end }, column / map->rows);
    if (!vec_resize(&map->amounts, map->grid.count) || !vec_resize(&map->spread, map->grid.count))
        return false;
    vec_each(row, &timed->tree.rows) {
        /* With its waits, wall time would only count the threads that are alive. */
        if (!spans_is_wall_wait(&timed->tree.spans, *row) && !row_is_idle(timed, *row))
            grid_spread(&map->grid, timed, *row, map->spread.items);
        add_to_cells(map, timed, *row, end);
    }
    return true;
}

static void write_heatmap(const struct heatmap *map, const struct timed_rows *timed,
                          struct sink *out)
{
    double unit = grid_busy_weight(&map->grid, timed);
    if (unit <= 0)
        vec_each(weight, &map->spread)
            unit = MAX(unit, *weight);
    struct json_writer json = json_reply_begin(out);
    timed_rows_write_heading(timed, &json);
    jw_int(&json, "start_ns", map->grid.start);
    jw_int(&json, "cell_ns", map->grid.step);
    jw_int(&json, "rows", map->rows);
    write_unit_weight(timed, &json, unit);
    jw_object(&json, "cells");
    jw_array(&json, "weight");
    vec_each(amount, &map->amounts)
        jw_decimal(&json, NULL, amount->weight, timed->tree.event->decimals);
    jw_end_array(&json);
    jw_array(&json, "samples");
    vec_each(amount, &map->amounts)
        jw_int(&json, NULL, amount->samples);
    jw_end_array(&json);
    write_levels(&json, "level", map->spread.items, map->spread.count, unit);
    jw_end_object(&json);
    json_reply_end(&json);
}

bool heatmap_reply(const struct profile *profile, struct params *params, struct sink *out,
                   struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(timed_rows_free) struct timed_rows timed = { 0 };
    SCOPED(heatmap_free) struct heatmap map = { 0 };
    struct time_span window;
    uint32_t columns = DEFAULT_COLUMNS;
    if (!window_parse(&window, params, err) ||
        !params_integer(params, "columns", MIN_COLUMNS, MAX_COLUMNS, &columns, err) ||
        !selection_take_rest(&selection, profile, params, err) ||
        !timed_rows_select(&timed, profile, &selection, "a heatmap", err))
        return false;
    struct time_span whole = { 0, timed.duration };
    if (timed.duration && !fill_cells(&map, &timed, window_within(window, whole, whole), columns))
        return error_no_memory(err);
    write_heatmap(&map, &timed, out);
    return true;
}
