#include "core/query/views/time/timeline.h"

#include "core/query/select/selection_params.h"
#include "core/query/tree/interpreter_frames.h"
#include "core/query/views/reply/paging.h"
#include "core/query/views/time/loss_marks.h"
#include "core/query/views/time/tracks.h"

enum { DEFAULT_BINS = 500, MAX_BINS = 2000, DEFAULT_LIMIT = 20 };
enum { MAX_TRACKS_WITH_BINS = 100, MAX_TRACKS_WITHOUT_BINS = 100000 };
/* A timer fires a little early or late. In bins of two periods, that is not visible. */
enum { MIN_PERIODS_IN_BIN = 2 };
/* Those after LAYER_IDLE are only for an event whose rows have states. */
enum layer {
    LAYER_USER,
    LAYER_KERNEL,
    LAYER_JIT,
    LAYER_IDLE,
    LAYER_RUNNABLE,
    LAYER_SLEEPING,
    LAYER_IO_WAIT,
    LAYER_UNKNOWN,
    LAYERS
};

static const char *const kind_names[] = { "thread", "process", "cpu", NULL };
static const char *const order_names[] = { "busiest", "start", NULL };
static const char *const layer_names[LAYERS] = { "user",     "kernel",   "jit",     "idle",
                                                 "runnable", "sleeping", "io_wait", "unknown" };
static const uint8_t layer_of_state[] = {
    [THREAD_RUNNABLE] = LAYER_RUNNABLE,
    [THREAD_SLEEPING] = LAYER_SLEEPING,
    [THREAD_IO_WAIT] = LAYER_IO_WAIT,
    [THREAD_UNKNOWN] = LAYER_UNKNOWN,
};

/* A track's weight in the bin that its latest sample fell in. */
struct running_sum {
    int64_t bin, weight;
};

/* Series 0 is the sum of all samples, and the others are the tracks on the page. */
struct timeline {
    struct track_list list;
    uint32_t bins;
    struct paging paging;
    struct time_grid grid;
    VEC(uint8_t) layer_of_stack;
    u32_vec series_of_track;
    VEC(double) weights; /* by series, then layer, then bin */
    double unit;
    loss_marks losses;
};

static void timeline_free(struct timeline *t)
{
    track_list_free(&t->list);
    vec_free(&t->layer_of_stack);
    vec_free(&t->series_of_track);
    vec_free(&t->weights);
    vec_free(&t->losses);
}

static size_t layer_count(const struct timeline *t)
{
    return t->list.timed->tree.spans.states ? LAYERS : LAYER_IDLE + 1;
}

static double *bins_of(const struct timeline *t, size_t series, size_t layer)
{
    return t->weights.items + (series * layer_count(t) + layer) * t->grid.count;
}

static bool classify_stacks(struct timeline *t)
{
    const struct profile *profile = t->list.timed->tree.profile;
    SCOPED(shown_stacks_free) struct shown_stacks shown = { 0 };
    if (!vec_resize(&t->layer_of_stack, profile->stacks.count) ||
        !shown_stacks_build(&shown, profile))
        return false;
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        location_id location = profile->stacks.items[shown_leaf(&shown, id)].location;
        module_id module = profile->locations.items[location].module;
        uint32_t kind = profile->modules.items[module].kind;
        t->layer_of_stack.items[id] = kind == MODULE_KERNEL ? LAYER_KERNEL
                                      : kind == MODULE_JIT  ? LAYER_JIT
                                                            : LAYER_USER;
    }
    return true;
}

/* If weights are not times, all tracks are scaled to the busiest bin of any track, on the page or
 * not. The result may be too low if a track's rows are stored out of order; levels then exceed
 * 1000. */
static bool find_busiest_bin(struct timeline *t)
{
    const struct timed_rows *timed = t->list.timed;
    size_t tracks = t->list.tracks.count;
    SCOPED(free_pointer) struct running_sum *sums = calloc(tracks + 1, sizeof *sums);
    if (!sums)
        return false;
    int64_t busiest = 1;
    vec_each(row, &timed->tree.rows) {
        int64_t time = row_start(timed, *row), bin = time / t->grid.step;
        size_t track = track_of_row(&t->list, *row);
        struct running_sum *sum = &sums[MIN(track, tracks)];
        sum->weight = timed->samples->weight[*row] + (sum->bin == bin ? sum->weight : 0);
        sum->bin = bin;
        if (time >= t->list.window.from && time < t->list.window.to)
            busiest = MAX(busiest, sum->weight);
    }
    t->unit = (double)busiest;
    return true;
}

static void spread_row(struct timeline *t, size_t row)
{
    const struct timed_rows *timed = t->list.timed;
    size_t layer =
        row_is_idle(timed, row) ? LAYER_IDLE : t->layer_of_stack.items[timed->samples->stack[row]];
    const uint8_t *states = timed->tree.spans.states;
    if (states && states[row] != THREAD_RUNNING)
        layer = layer_of_state[states[row]];
    grid_spread(&t->grid, timed, row, bins_of(t, 0, layer));
    uint32_t index = t->paging.limit ? track_of_row(&t->list, row) : MAP_ABSENT;
    if (index == MAP_ABSENT)
        return;
    const struct track *track = &t->list.tracks.items[index];
    const uint32_t *series_of = t->series_of_track.items;
    if (series_of[index])
        grid_spread(&t->grid, timed, row, bins_of(t, series_of[index], layer));
    if (track->kind == TRACK_THREAD && series_of[track->process])
        grid_spread(&t->grid, timed, row, bins_of(t, series_of[track->process], layer));
}

static bool fill_series(struct timeline *t)
{
    const struct timed_rows *timed = t->list.timed;
    int64_t length = t->list.window.to - t->list.window.from;
    if (!t->bins || !length)
        return true;
    /* A bin is a whole number of periods, so that its length rarely changes as the recording
     * grows. */
    int64_t period = MAX(timed->period, 1), periods = ((length - 1) / t->bins + period) / period;
    t->grid = grid_over(t->list.window, MAX(periods, MIN_PERIODS_IN_BIN) * period);
    t->unit = grid_busy_weight(&t->grid, timed);
    if (!classify_stacks(t) || !vec_resize(&t->series_of_track, t->list.tracks.count) ||
        !vec_resize(&t->weights, ((size_t)t->paging.limit + 1) * layer_count(t) * t->grid.count) ||
        (t->unit <= 0 && !find_busiest_bin(t)))
        return false;
    for (uint32_t series = 0; series < t->paging.limit; series++)
        t->series_of_track.items[t->list.listed.items[t->paging.offset + series]] = series + 1;
    vec_each(row, &timed->tree.rows)
        spread_row(t, *row);
    return loss_marks_find(&t->losses, timed, t->list.window, t->grid.step);
}

static void write_series(const struct timeline *t, struct json_writer *json, size_t series)
{
    for (size_t layer = 0; layer < layer_count(t); layer++)
        write_levels(json, layer_names[layer], t->grid.count ? bins_of(t, series, layer) : NULL,
                     t->grid.count, t->unit);
}

static void write_timeline(const struct timeline *t, struct sink *out)
{
    const struct track_list *list = &t->list;
    const struct call_tree *tree = &list->timed->tree;
    struct json_writer json = json_reply_begin(out);
    timed_rows_write_heading(list->timed, &json);
    jw_bool(&json, "has_threads", tree->event->columns & SAMPLE_THREAD);
    jw_bool(&json, "has_cpus", tree->event->columns & SAMPLE_CPU);
    jw_int(&json, "start_unix_ns", profile_fact_number(tree->profile, FACT_START_UNIX_NS, 0));
    write_span(&json, "window", list->window);
    call_tree_write_amount(tree, &json, "in_window", list->in_window);
    jw_int(&json, "start_ns", t->grid.start);
    jw_int(&json, "bin_ns", t->grid.step);
    write_unit_weight(list->timed, &json, t->unit);
    jw_object(&json, "all");
    write_series(t, &json, 0);
    jw_end_object(&json);
    loss_marks_write(&t->losses, &json);
    jw_int(&json, "track_count", (int64_t)list->listed.count);
    jw_int(&json, "offset", t->paging.offset);
    jw_array(&json, "tracks");
    for (size_t series = 0; series < t->paging.limit; series++) {
        jw_object(&json, NULL);
        track_write_members(
            list, &list->tracks.items[list->listed.items[t->paging.offset + series]], &json);
        write_series(t, &json, series + 1);
        jw_end_object(&json);
    }
    jw_end_array(&json);
    json_reply_end(&json);
}

bool timeline_reply(const struct profile *profile, struct params *params, struct sink *out,
                    struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(search_release) struct search *search = NULL;
    SCOPED(timed_rows_free) struct timed_rows timed = { 0 };
    SCOPED(timeline_free) struct timeline t = { .bins = DEFAULT_BINS };
    struct time_span window;
    unsigned kind = TRACK_THREAD, order = TRACKS_BY_WEIGHT;
    if (!window_parse(&window, params, err) ||
        !params_choice(params, "tracks", kind_names, &kind, err) ||
        !params_choice(params, "order", order_names, &order, err) ||
        !params_integer(params, "bins", 0, MAX_BINS, &t.bins, err) ||
        !paging_parse(&t.paging, params, DEFAULT_LIMIT,
                      t.bins ? MAX_TRACKS_WITH_BINS : MAX_TRACKS_WITHOUT_BINS, err) ||
        !search_parse(&search, params, err) ||
        !selection_take_rest(&selection, profile, params, err) ||
        !timed_rows_select(&timed, profile, &selection, "a timeline", err))
        return false;

    struct time_span whole = { 0, timed.duration };
    t.list = (struct track_list){
        .timed = &timed,
        .window = window_within(window, whole, whole),
        .kind = kind,
        .order = order,
        .search = search,
    };
    if (!track_list_build(&t.list))
        return error_no_memory(err);
    t.paging = paging_clamp(t.paging, t.list.listed.count);
    if (!fill_series(&t))
        return error_no_memory(err);
    if (!search_check(search, err))
        return false;
    write_timeline(&t, out);
    return true;
}
