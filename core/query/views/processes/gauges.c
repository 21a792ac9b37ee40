#include "core/query/views/processes/gauges.h"

#include "core/profile/process_tree.h"
#include "core/query/select/selection_params.h"
#include "core/query/views/time/timed_rows.h"

enum { DEFAULT_BINS = 500, MAX_BINS = 2000 };

/* So that the levels of all the processes that a file can hold add up without overflow. */
static const double max_level = 0x1p60;

struct series {
    const struct profile *profile;
    u32_vec rows;   /* of the gauges, in the order of time */
    i64_vec levels; /* by process */
    size_t processes;
    struct time_grid grid;
    VEC(double) bins;
};

static void series_free(struct series *s)
{
    vec_free(&s->rows);
    vec_free(&s->levels);
    vec_free(&s->bins);
}

static int compare_rows(const void *left, const void *right, void *profile)
{
    const struct gauge *gauges = ((const struct profile *)profile)->gauges.items;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return gauges[a].time != gauges[b].time ? COMPARE(gauges[a].time, gauges[b].time)
                                            : COMPARE(a, b);
}

/* Memory belongs to a process, so a filter on threads chooses their processes. */
static bool choose_rows(struct series *s, const struct selection *selection, uint32_t kind)
{
    enum { CHOSEN = 1, COUNTED };
    const struct profile *profile = s->profile;
    size_t nodes = profile->process_tree.nodes.count + 1;
    SCOPED(free_pointer) uint8_t *by_node = calloc(nodes, 1);
    if (!by_node)
        return false;
    bool by_thread = selection->tids.count || selection->comms.count;
    for (process_id row = 1; !by_thread && row < profile->processes.count; row++)
        by_node[process_image_of(profile, row)->node] |=
            selection_allows_process(selection, profile, row);
    vec_each(thread, &profile->threads)
        by_node[process_image_of(profile, thread->process)->node] |=
            by_thread && selection_allows_thread(selection, profile, thread);
    for (uint32_t row = 0; row < profile->gauges.count; row++) {
        const struct gauge *gauge = &profile->gauges.items[row];
        uint8_t *state = &by_node[process_image_of(profile, gauge->process)->node];
        if (gauge->kind != kind || !*state)
            continue;
        s->processes += *state == CHOSEN;
        *state = COUNTED;
        if (!vec_push(&s->rows, row))
            return false;
    }
    if (s->rows.count)
        qsort_r(s->rows.items, s->rows.count, sizeof(uint32_t), compare_rows, (void *)profile);
    return true;
}

/* Each bin gets the highest sum that held at any moment of it. */
static void fill_bins(struct series *s)
{
    const struct gauge *gauges = s->profile->gauges.items;
    double sum = 0;
    size_t next = 0;
    for (uint32_t bin = 0; bin < s->grid.count; bin++) {
        int64_t start = s->grid.start + bin * s->grid.step, now = start;
        do {
            for (; next < s->rows.count && gauges[s->rows.items[next]].time <= now; next++) {
                const struct gauge *gauge = &gauges[s->rows.items[next]];
                sum += (double)gauge->value - (double)s->levels.items[gauge->process];
                s->levels.items[gauge->process] = gauge->value;
            }
            s->bins.items[bin] = MAX(s->bins.items[bin], MIN(sum, max_level));
            now = next < s->rows.count ? gauges[s->rows.items[next]].time : INT64_MAX;
        } while (now < start + s->grid.step);
    }
}

static void write_series(const struct series *s, struct time_span window, struct sink *out)
{
    struct json_writer json = json_reply_begin(out);
    double peak = 0;
    write_span(&json, "window", window);
    jw_int(&json, "start_ns", s->grid.start);
    jw_int(&json, "bin_ns", s->grid.step);
    jw_int(&json, "processes", (int64_t)s->processes);
    jw_array(&json, "bytes");
    vec_each(bin, &s->bins) {
        jw_int(&json, NULL, (int64_t)*bin);
        peak = MAX(peak, *bin);
    }
    jw_end_array(&json);
    jw_int(&json, "highest", (int64_t)peak);
    json_reply_end(&json);
}

bool gauges_reply(const struct profile *profile, struct params *params, struct sink *out,
                  struct error *err)
{
    static const char *const kinds[] = { [GAUGE_RSS - 1] = "rss", [GAUGE_HEAP - 1] = "heap", NULL };
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(series_free) struct series series = { profile };
    unsigned kind = 0;
    uint32_t bins = DEFAULT_BINS;
    struct time_span window;
    if (!params_choice(params, "kind", kinds, &kind, err) ||
        !params_integer(params, "bins", 1, MAX_BINS, &bins, err) ||
        !window_parse(&window, params, err) ||
        !selection_take_rest(&selection, profile, params, err))
        return false;
    if (!choose_rows(&series, &selection, kind + 1))
        return error_no_memory(err);
    struct time_span whole = { 0, clamp_time(profile_fact_number(profile, FACT_DURATION_NS, 0)) };
    if (series.rows.count)
        whole.to = MAX(whole.to, clamp_time(profile->gauges.items[vec_last(&series.rows)].time));
    window = window_within(window, whole, whole);
    if (window.to > window.from)
        series.grid = grid_over(window, (window.to - window.from + bins - 1) / bins);
    if (!vec_resize(&series.levels, profile->processes.count) ||
        !vec_resize(&series.bins, series.grid.count))
        return error_no_memory(err);
    fill_bins(&series);
    write_series(&series, window, out);
    return true;
}
