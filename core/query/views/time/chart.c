#include "core/query/views/time/chart.h"

#include "core/query/select/selection_params.h"
#include "core/query/views/reply/function_table.h"
#include "core/query/views/time/chart_boxes.h"
#include "core/query/views/time/tracks.h"

enum { DEFAULT_WIDTH = 1200, MAX_WIDTH = 8192, DEFAULT_DEPTHS = 64, MAX_DEPTHS = 256 };
enum { MAX_LISTED_THREADS = 100 };
#define BUSIEST_THREAD UINT32_MAX

struct chart_query {
    struct timed_rows timed;
    struct track_list threads;
    const struct track *thread; /* NULL if the selection has none */
    struct call_tree calls;
    struct chart chart;
    struct time_span limits;
    bool *matching_functions, *matching_stacks;
    struct amount matched;
};

static void chart_query_free(struct chart_query *q)
{
    timed_rows_free(&q->timed);
    track_list_free(&q->threads);
    call_tree_free(&q->calls);
    chart_free(&q->chart);
    free(q->matching_functions);
    free(q->matching_stacks);
}

static int compare_threads(const void *left, const void *right, void *context)
{
    const struct track_list *list = context;
    const struct track *tracks = list->tracks.items;
    const struct track *a = &tracks[*(const uint32_t *)left],
                       *b = &tracks[*(const uint32_t *)right];
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : compare_busy(list, a, b);
}

/* Afterwards the list has only threads, the busiest first. */
static bool choose_thread(struct chart_query *q, uint32_t tid)
{
    struct track_list *list = &q->threads;
    *list = (struct track_list){ &q->timed, { 0, LATEST_TIME + 1 }, TRACK_THREAD };
    if (!track_list_build(list))
        return false;
    u32_vec *listed = &list->listed;
    if (!listed->count)
        return true;
    qsort_r(listed->items, listed->count, sizeof(uint32_t), compare_threads, list);
    while (list->tracks.items[vec_last(listed)].kind != TRACK_THREAD)
        listed->count--;
    q->thread = &list->tracks.items[listed->items[0]];
    for (size_t i = listed->count; i-- > 0;)
        if (list->tracks.items[listed->items[i]].id == tid)
            q->thread = &list->tracks.items[listed->items[i]];
    return true;
}

/* Expands only the stacks of the chosen thread. */
static bool gather_samples(struct chart_query *q, const struct selection *selection,
                           struct error *err)
{
    struct selection narrowed = *selection;
    struct id_range pid = { 0 }, tid = { 0 };
    if (q->thread) {
        pid = (struct id_range){ q->thread->pid, q->thread->pid };
        tid = (struct id_range){ q->thread->id, q->thread->id };
        narrowed.pids = (id_ranges){ &pid, 1 };
        narrowed.tids = (id_ranges){ &tid, 1 };
    }
    if (!q->timed.tree.rows.count)
        return true;
    if (!call_tree_expand(&q->calls, q->timed.tree.profile, &narrowed, CALLS_BY_FUNCTION, err))
        return false;
    if (!vec_reserve(&q->chart.samples, q->calls.rows.count))
        return error_no_memory(err);
    vec_each(row, &q->calls.rows)
        q->chart.samples.items[q->chart.samples.count++] =
            (struct chart_sample){ row_start(&q->timed, *row), *row,
                                   call_tree_node_of_row(&q->calls, *row) };
    q->chart.nodes = q->calls.nodes.items;
    return true;
}

static bool find_matches(struct chart_query *q, struct search *search)
{
    const struct profile *profile = q->timed.tree.profile;
    SCOPED(free_pointer) bool *tried = calloc(profile->functions.count, sizeof *tried);
    q->matching_functions = calloc(profile->functions.count, sizeof(bool));
    q->chart.matches = q->matching_stacks = calloc(q->calls.nodes.count + 1, sizeof(bool));
    if (!tried || !q->matching_functions || !q->matching_stacks)
        return false;
    for (size_t id = 1; id < q->calls.nodes.count; id++) {
        const struct call_node *node = &q->calls.nodes.items[id];
        if (!tried[node->function])
            q->matching_functions[node->function] = search_matches(
                search, profile_string(profile, profile->functions.items[node->function].name));
        tried[node->function] = true;
        q->matching_stacks[id] =
            q->matching_stacks[node->parent] || q->matching_functions[node->function];
    }
    vec_each(sample, &q->chart.samples)
        if (q->matching_stacks[sample->node])
            amount_add(&q->matched, row_amount(&q->timed, sample->row));
    return true;
}

static void write_thread(const struct chart_query *q, struct json_writer *json, const char *key,
                         const struct track *thread)
{
    jw_object(json, key);
    track_write_members(&q->threads, thread, json);
    jw_end_object(json);
}

static const struct call_node *call_of(const struct chart *chart, const struct chart_box *box)
{
    return box->node && box->node != NO_NODE ? &chart->nodes[box->node] : NULL;
}

static int flags_of(const struct call_node *call, const bool *matching)
{
    return (call && call->inlined ? NODE_INLINED : 0) |
           (call && matching && matching[call->function] ? NODE_MATCHES : 0);
}

/* `matching` is by function, or NULL. */
static bool write_boxes(const struct chart *chart, const bool *matching, struct json_writer *json)
{
    SCOPED(function_table_free) struct function_table table = { chart->timed->tree.profile };
    SCOPED(vec_release) i64_vec functions = { 0 };
    vec_each(box, &chart->boxes) {
        const struct call_node *call = call_of(chart, box);
        int64_t row = call ? (int64_t)function_table_add(&table, call->frame) : -1;
        if (row == MAP_ABSENT || !vec_push(&functions, row))
            return false;
    }
    unsigned decimals = chart->timed->tree.event->decimals;
    jw_object(json, "nodes");
    JSON_COLUMN(json, "depth", box, &chart->boxes, jw_int, box->depth);
    JSON_COLUMN(json, "function", row, &functions, jw_int, *row);
    JSON_COLUMN(json, "start", box, &chart->boxes, jw_int, box->span.from);
    JSON_COLUMN(json, "length", box, &chart->boxes, jw_int, box->span.to - box->span.from);
    JSON_COLUMN(json, "absent", box, &chart->boxes, jw_int,
                box->span.to - box->span.from - box->sum.busy);
    JSON_COLUMN(json, "weight", box, &chart->boxes, jw_decimal, box->sum.amount.weight, decimals);
    JSON_COLUMN(json, "samples", box, &chart->boxes, jw_int, box->sum.amount.samples);
    if (chart->timed->tree.spans.states)
        JSON_COLUMN(json, "waiting", box, &chart->boxes, jw_int, box->sum.amount.waiting);
    JSON_COLUMN(json, "flags", box, &chart->boxes, jw_int, flags_of(call_of(chart, box), matching));
    jw_end_object(json);
    function_table_write(&table, json);
    return true;
}

static bool write_chart(const struct chart_query *q, struct sink *out)
{
    const u32_vec *listed = &q->threads.listed;
    struct json_writer json = json_reply_begin(out);
    timed_rows_write_heading(&q->timed, &json);
    if (q->thread)
        write_thread(q, &json, "thread", q->thread);
    else
        jw_literal(&json, "thread", "null");
    jw_int(&json, "thread_count", (int64_t)listed->count);
    jw_array(&json, "threads");
    for (size_t i = 0; i < listed->count && i < MAX_LISTED_THREADS; i++)
        write_thread(q, &json, NULL, &q->threads.tracks.items[listed->items[i]]);
    jw_end_array(&json);
    write_span(&json, "limits", q->limits);
    write_span(&json, "window", q->chart.window);
    jw_int(&json, "deepest", q->chart.deepest);
    if (q->chart.matches)
        call_tree_write_amount(&q->timed.tree, &json, "search", q->matched);
    else
        jw_literal(&json, "search", "null");
    jw_array(&json, "marks");
    vec_each(mark, &q->chart.marks)
        write_span(&json, NULL, *mark);
    jw_end_array(&json);
    if (!write_boxes(&q->chart, q->matching_functions, &json))
        return false;
    json_reply_end(&json);
    return true;
}

bool chart_reply(const struct profile *profile, struct params *params, struct sink *out,
                 struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(search_release) struct search *search = NULL;
    SCOPED(chart_query_free) struct chart_query q = { 0 };
    struct chart *chart = &q.chart;
    *chart = (struct chart){ &q.timed, .width = DEFAULT_WIDTH, .depths = DEFAULT_DEPTHS };
    struct time_span window;
    uint32_t tid = BUSIEST_THREAD;
    if (!params_integer(params, "thread", 0, UINT32_MAX, &tid, err) ||
        !window_parse(&window, params, err) ||
        !params_integer(params, "width", 1, MAX_WIDTH, &chart->width, err) ||
        !params_integer(params, "depth", 0, UINT32_MAX, &chart->first_depth, err) ||
        !params_integer(params, "depths", 1, MAX_DEPTHS, &chart->depths, err) ||
        !search_parse(&search, params, err) ||
        !selection_take_rest(&selection, profile, params, err) ||
        !timed_rows_select(&q.timed, profile, &selection, "a flame chart", err))
        return false;
    if (!choose_thread(&q, tid))
        return error_no_memory(err);
    if (!gather_samples(&q, &selection, err))
        return false;

    struct time_span whole = { 0, q.timed.duration }, sampled = chart_sort_samples(chart);
    q.limits = window_within((struct time_span){ selection.from, selection.to }, whole, whole);
    chart->window = window_within(
        window, q.limits, selection.timed ? q.limits : window_within(sampled, whole, whole));
    if ((search && !find_matches(&q, search)) || !chart_lay_out(chart))
        return error_no_memory(err);
    if (!search_check(search, err))
        return false;
    return write_chart(&q, out) || error_no_memory(err);
}
