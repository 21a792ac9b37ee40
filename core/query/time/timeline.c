#include "core/query/time/timeline.h"

#include "core/query/time/tracks.h"

enum { USUAL_BINS = 500, MOST_BINS = 2000, USUAL_LIMIT = 20 };
enum { MOST_DRAWN_TRACKS = 100, MOST_BARE_TRACKS = 100000 };
/* A timer fires a little early or late. Over two periods that no longer shows. */
enum { LEAST_PERIODS_IN_BIN = 2 };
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

/* Lane 0 is all the samples, and the others are the tracks of the page. */
struct timeline {
    struct track_list list;
    uint32_t bins, offset, limit;
    struct time_grid grid;
    VEC(uint8_t) layer_of_stack;
    u32_vec lane_of_track;
    VEC(double) weights; /* by lane, then layer, then bin */
    double unit;
};

static void timeline_free(struct timeline *t)
{
    track_list_free(&t->list);
    vec_free(&t->layer_of_stack);
    vec_free(&t->lane_of_track);
    vec_free(&t->weights);
}

static size_t layer_count(const struct timeline *t)
{
    return t->list.timed->tree.spans.states ? LAYERS : LAYER_IDLE + 1;
}

static double *bins_of(const struct timeline *t, size_t lane, size_t layer)
{
    return t->weights.items + (lane * layer_count(t) + layer) * t->grid.count;
}

static bool classify_stacks(struct timeline *t)
{
    const struct profile *profile = t->list.timed->tree.profile;
    if (!vec_resize(&t->layer_of_stack, profile->stacks.count))
        return false;
    for (size_t id = 0; id < profile->stacks.count; id++) {
        module_id module = profile->locations.items[profile->stacks.items[id].location].module;
        uint32_t kind = profile->modules.items[module].kind;
        t->layer_of_stack.items[id] = kind == MODULE_KERNEL ? LAYER_KERNEL
                                      : kind == MODULE_JIT  ? LAYER_JIT
                                                            : LAYER_USER;
    }
    return true;
}

/* Where weights are not times, all tracks share the scale of the busiest bin of any, on the page
 * or not. It may come out low if a track's rows are stored out of order; levels then pass 1000. */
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
    uint32_t index = t->limit ? track_of_row(&t->list, row) : MAP_ABSENT;
    if (index == MAP_ABSENT)
        return;
    const struct track *track = &t->list.tracks.items[index];
    const uint32_t *lanes = t->lane_of_track.items;
    if (lanes[index])
        grid_spread(&t->grid, timed, row, bins_of(t, lanes[index], layer));
    if (track->kind == TRACK_THREAD && lanes[track->process])
        grid_spread(&t->grid, timed, row, bins_of(t, lanes[track->process], layer));
}

static bool fill_lanes(struct timeline *t)
{
    const struct timed_rows *timed = t->list.timed;
    int64_t length = t->list.window.to - t->list.window.from;
    if (!t->bins || !length)
        return true;
    /* In whole periods, a bin's length changes seldom as the recording grows. */
    int64_t period = MAX(timed->period, 1), periods = ((length - 1) / t->bins + period) / period;
    t->grid = grid_over(t->list.window, MAX(periods, LEAST_PERIODS_IN_BIN) * period);
    t->unit = grid_busy_weight(&t->grid, timed);
    if (!classify_stacks(t) || !vec_resize(&t->lane_of_track, t->list.tracks.count) ||
        !vec_resize(&t->weights, ((size_t)t->limit + 1) * layer_count(t) * t->grid.count) ||
        (t->unit <= 0 && !find_busiest_bin(t)))
        return false;
    for (uint32_t lane = 0; lane < t->limit; lane++)
        t->lane_of_track.items[t->list.listed.items[t->offset + lane]] = lane + 1;
    vec_each(row, &timed->tree.rows)
        spread_row(t, *row);
    return true;
}

static void write_lane(const struct timeline *t, struct json_writer *json, size_t lane)
{
    for (size_t layer = 0; layer < layer_count(t); layer++)
        write_levels(json, layer_names[layer], t->grid.count ? bins_of(t, lane, layer) : NULL,
                     t->grid.count, t->unit);
}

static void write_timeline(const struct timeline *t, struct sink *out)
{
    const struct track_list *list = &t->list;
    const struct call_tree *tree = &list->timed->tree;
    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    timed_rows_write_heading(list->timed, &json);
    jw_bool(&json, "has_threads", tree->event->columns & SAMPLE_THREAD);
    jw_bool(&json, "has_cpus", tree->event->columns & SAMPLE_CPU);
    write_span(&json, "window", list->window);
    call_tree_write_amount(tree, &json, "in_window", list->in_window);
    jw_int(&json, "start_ns", t->grid.start);
    jw_int(&json, "bin_ns", t->grid.step);
    write_unit_weight(list->timed, &json, t->unit);
    jw_object(&json, "all");
    write_lane(t, &json, 0);
    jw_end_object(&json);
    jw_int(&json, "track_count", (int64_t)list->listed.count);
    jw_int(&json, "offset", t->offset);
    jw_array(&json, "tracks");
    for (size_t lane = 0; lane < t->limit; lane++) {
        jw_object(&json, NULL);
        track_write_members(list, &list->tracks.items[list->listed.items[t->offset + lane]], &json);
        write_lane(t, &json, lane + 1);
        jw_end_object(&json);
    }
    jw_end_array(&json);
    jw_end_object(&json);
    sink_char(out, '\n');
}

bool timeline_answer(const struct profile *profile, struct params *params, struct sink *out,
                     struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(search_release) struct search *search = NULL;
    SCOPED(timed_rows_free) struct timed_rows timed = { 0 };
    SCOPED(timeline_free) struct timeline t = { .bins = USUAL_BINS, .limit = USUAL_LIMIT };
    struct time_span window;
    unsigned kind = TRACK_THREAD, order = TRACKS_BY_WEIGHT;
    if (!window_parse(&window, params, err) ||
        !params_choice(params, "tracks", kind_names, &kind, err) ||
        !params_choice(params, "order", order_names, &order, err) ||
        !params_integer(params, "bins", 0, MOST_BINS, &t.bins, err) ||
        !params_integer(params, "offset", 0, UINT32_MAX, &t.offset, err) ||
        !params_integer(params, "limit", 0, t.bins ? MOST_DRAWN_TRACKS : MOST_BARE_TRACKS, &t.limit,
                        err) ||
        !search_parse(&search, params, err) || !selection_parse(&selection, params, err) ||
        !params_refuse_rest(params, err) ||
        !timed_rows_select(&timed, profile, &selection, "a timeline", err))
        return false;

    struct time_span whole = { 0, timed.duration };
    t.list =
        (struct track_list){ &timed, window_within(window, whole, whole), kind, order, search };
    if (!track_list_build(&t.list))
        return error_no_memory(err);
    /* A list that has shrunk under its reader gives its last page. */
    uint32_t count = (uint32_t)t.list.listed.count;
    t.offset = t.offset < count ? t.offset : count - MIN(t.limit, count);
    t.limit = MIN(t.limit, count - t.offset);
    if (!fill_lanes(&t))
        return error_no_memory(err);
    if (!search_check(search, err))
        return false;
    write_timeline(&t, out);
    return true;
}
