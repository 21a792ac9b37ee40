/* Series, labels and the extent of a history, which come from its roll-ups of totals. */
#include "core/base/io.h"
#include "core/history/charts/label_index.h"
#include "core/history/charts/series.h"
#include "server/history/reading.h"
#include "server/history/uploads.h"
#include "server/history/view.h"

#include <errno.h>

/* What is cheap enough to read in place of something coarser, in files and in rows. */
enum { CHEAP_TOTALS = 400, CHEAP_TOTALS_COST = 2000000, CHEAP_SEGMENTS = 1000 };
enum { LABEL_BINS = 50 }; /* how finely the range of a list of labels is kept to */

struct chart_plan {
    struct view view;
    const struct label_pairs *filter;
    bool needs_hosts, has_hosts;
    int64_t step;
    struct period period;
    piece_list totals, stacks;
    int64_t unreadable;
};

static void chart_plan_free(struct chart_plan *plan)
{
    view_free(&plan->view);
    vec_free(&plan->totals);
    vec_free(&plan->stacks);
}

static size_t bins_of(struct period period, int64_t step)
{
    period = round_out(period, step);
    return (size_t)((period.to - period.from) / step);
}

/* Returns a round length of time that is a multiple of `unit`. */
static int64_t choose_step(struct period period, uint32_t max_bins, int64_t unit)
{
    static const int seconds[] = { 1,   2,   5,    10,   20,    30,    60,    120,  300,
                                   600, 900, 1800, 3600, 10800, 21600, 43200, 86400 };
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        int64_t step = seconds[i] * NS_PER_SECOND;
        if (step % unit == 0 && bins_of(period, step) <= max_bins)
            return step;
    }
    return round_up((period.to - period.from) / (max_bins - 1) + 1, MAX(unit, NS_PER_DAY));
}

static unsigned finest_rollup(const struct chart_plan *plan, int64_t time)
{
    return MAX(view_finest_level(&plan->view, time), (unsigned)MINUTE_LEVEL);
}

/* Rounding the start down may reach a time that only a coarser level has. */
static void fit_step(struct chart_plan *plan, struct period asked, uint32_t max_bins, int64_t unit)
{
    for (unsigned level = finest_rollup(plan, asked.from);; level++) {
        plan->step = choose_step(asked, max_bins, MAX(unit, levels[level].bin));
        plan->period = round_out(asked, plan->step);
        if (finest_rollup(plan, plan->period.from) <= level)
            return;
    }
}

static void list_uploads(struct chart_plan *plan, piece_list *pieces, bool as_totals)
{
    size_t known = pieces->count;
    uploads_list(&plan->view.session, plan->period, plan->filter, pieces);
    for (size_t i = known; as_totals && i < pieces->count; i++) {
        struct piece *piece = &pieces->items[i];
        piece->type = PIECE_UPLOAD_TOTALS;
        piece->bin = plan->step;
        piece->part = round_out(period_within(piece->extent, plan->period), plan->step);
    }
}

/* The fleet's totals cannot tell a gap of one host, so those of hosts are used while they are
 * cheap.
 */
static void list_totals(struct chart_plan *plan)
{
    unsigned level = TOP_LEVEL;
    while (plan->step % levels[level].bin)
        level--;
    struct period span = round_out(plan->period, levels[level].length);
    struct listing listing = listing_of_all(plan->filter, &plan->totals);
    if (!plan->needs_hosts) {
        listing.files_left = CHEAP_TOTALS;
        listing.cost_left = CHEAP_TOTALS_COST;
    }
    view_list_windows(&plan->view, HOST_TOTALS, level, span, &listing);
    plan->has_hosts = listing_fits(&listing);
    if (!plan->has_hosts) {
        plan->totals.count = 0;
        listing = listing_of_all(plan->filter, &plan->totals);
        view_list_windows(&plan->view, FLEET_TOTALS, level, span, &listing);
    }
    list_uploads(plan, &plan->totals, true);
}

/* Stacks have no times within a roll-up, so a function's bins are whole windows. */
static void list_stacks(struct chart_plan *plan, struct period asked, uint32_t max_bins)
{
    struct listing listing = listing_of_all(plan->filter, &plan->stacks);
    listing.files_left = CHEAP_SEGMENTS;
    fit_step(plan, asked, max_bins, NS_PER_SECOND);
    bool is_fine =
        plan->step < NS_PER_MINUTE && view_finest_level(&plan->view, plan->period.from) == 0;
    if (is_fine)
        view_list_segments(&plan->view, plan->period, &listing);
    if (!is_fine || !listing_fits(&listing)) {
        unsigned level = finest_rollup(plan, asked.from);
        while (level < TOP_LEVEL && bins_of(asked, levels[level].length) > max_bins)
            level++;
        plan->step = levels[level].length;
        if (bins_of(asked, plan->step) > max_bins)
            plan->step = choose_step(asked, max_bins, plan->step);
        plan->period = round_out(asked, plan->step);
        plan->stacks.count = 0;
        listing = listing_of_all(plan->filter, &plan->stacks);
        view_list_windows(&plan->view, plan->needs_hosts ? HOST_STACKS : FLEET_STACKS, level,
                          plan->period, &listing);
    }
    list_uploads(plan, &plan->stacks, false);
}

typedef bool totals_fn(void *context, const struct profile *totals, struct error *err);

struct totaling {
    struct sum *sum; /* of the pieces that are not totals yet */
    totals_fn *take;
    void *context;
};

static bool take_piece(void *context, const struct piece *piece, const struct sum_input *input,
                       struct error *err)
{
    const struct totaling *totaling = context;
    bool is_ready =
        piece->type == PIECE_UPLOAD_TOTALS || (piece_is_rollup(piece) && is_totals(piece->kind));
    if (!input)
        return true;
    return is_ready ? totaling->take(totaling->context, input->profile, err)
                    : sum_add(totaling->sum, input, err);
}

/* `options` may name a function. */
static bool read_totals(struct chart_plan *plan, const piece_list *pieces,
                        struct sum_options options, struct totaling totaling, struct error *err)
{
    struct history *history = plan->view.history;
    options.form = SUM_TOTALS;
    options.is_rollup = true;
    options.period = plan->period;
    options.bin = plan->step;
    options.memory_limit = history->options.merge_memory;
    SCOPED(sum_release) struct sum *sum = sum_new(&options);
    totaling.sum = sum;
    struct reading reading = {
        .history = history, .listing = &plan->view.listing, .take = take_piece, .context = &totaling
    };
    if (!(sum || error_no_memory(err)) || !read_pieces(&reading, pieces, err))
        return false;
    plan->unreadable += reading.unreadable;
    SCOPED(profile_release) struct profile *rest = sum_finish(sum, err);
    return rest && totaling.take(totaling.context, rest, err);
}

struct series_pass {
    struct time_series *series;
    unsigned roles;
};

static bool add_to_series(void *context, const struct profile *totals, struct error *err)
{
    const struct series_pass *pass = context;
    return time_series_add(pass->series, totals, pass->roles, err);
}

static bool fill_series(struct chart_plan *plan, struct time_series *series,
                        const struct chart_options *options, struct error *err)
{
    struct series_pass pass = { series, SERIES_SENDERS | (options->function ? 0 : SERIES_WEIGHTS) };
    struct totaling totaling = { .take = add_to_series, .context = &pass };
    if (!read_totals(plan, &plan->totals,
                     (struct sum_options){ .drops_instances = !plan->has_hosts }, totaling, err))
        return false;
    if (!options->function)
        return true;
    if (time_series_is_level(series))
        return error_set(err, EINVAL,
                         "a function can be followed over time only in an event that is no "
                         "snapshot; compare two merges instead");
    pass.roles = SERIES_WEIGHTS;
    struct sum_options of_function = { .filter = plan->filter,
                                       .function = options->function,
                                       .only_self = options->only_self };
    return read_totals(plan, &plan->stacks, of_function, totaling, err);
}

static void write_period(struct period period, struct json_writer *json)
{
    jw_string(json, "from", time_text(period.from).text);
    jw_string(json, "to", time_text(period.to).text);
}

/* A snapshot's mean needs each sender apart, and bins in which all of them report. That an event is
 * one shows only once it has been read, so then it sets *is_level and writes nothing. */
static bool try_series(struct history *history, const struct history_query *query,
                       const struct chart_options *options, bool *is_level,
                       struct json_writer *json, struct error *err)
{
    SCOPED(chart_plan_free) struct chart_plan plan = { .filter = &query->filter };
    plan.needs_hosts = *is_level || has_instance_key(plan.filter) ||
                       (options->split && is_instance_key(options->split));
    if (!view_open(&plan.view, history, err))
        return false;
    struct period asked = view_bound(&plan.view, query->period);
    if (options->function)
        list_stacks(&plan, asked, options->max_bins);
    else
        fit_step(&plan, asked, options->max_bins, *is_level ? NS_PER_MINUTE : NS_PER_SECOND);
    list_totals(&plan);
    struct time_series_options layout = { .from = plan.period.from,
                                          .step = plan.step,
                                          .bins = bins_of(plan.period, plan.step),
                                          .event = options->event,
                                          .split = options->split,
                                          .filter = plan.filter,
                                          .max_lines = options->max_lines,
                                          .memory_limit = history->options.merge_memory };
    SCOPED(time_series_release) struct time_series *series = time_series_new(&layout);
    if (!view_finish(&plan.view, err) || !(series || error_no_memory(err)) ||
        !fill_series(&plan, series, options, err))
        return explain_query_failure(err);
    *is_level = !*is_level && time_series_is_level(series);
    if (*is_level)
        return true;
    write_period(plan.period, json);
    jw_int(json, "from_unix", plan.period.from / NS_PER_SECOND);
    jw_int(json, "step_seconds", plan.step / NS_PER_SECOND);
    jw_bool(json, "by_host", plan.has_hosts);
    jw_int(json, "unreadable", plan.unreadable);
    return time_series_write(series, json) || error_no_memory(err);
}

bool history_write_series(struct history *history, const struct history_query *query,
                          const struct chart_options *options, struct json_writer *json,
                          struct error *err)
{
    bool is_level = false;
    if (!try_series(history, query, options, &is_level, json, err))
        return false;
    return !is_level || try_series(history, query, options, &is_level, json, err);
}

static bool add_to_index(void *index, const struct profile *totals, struct error *err)
{
    return label_index_add(index, totals) || error_no_memory(err);
}

bool history_write_labels(struct history *history, const struct history_query *query,
                          const struct label_search *search, struct json_writer *json,
                          struct error *err)
{
    /* A key's own filter must not hide its other values. */
    const struct label_pairs none = { 0 };
    SCOPED(chart_plan_free) struct chart_plan plan = { .filter = &none };
    plan.needs_hosts =
        !search->key || is_instance_key(search->key) || has_instance_key(&query->filter);
    if (!view_open(&plan.view, history, err))
        return false;
    fit_step(&plan, view_bound(&plan.view, query->period), LABEL_BINS, NS_PER_SECOND);
    list_totals(&plan);
    SCOPED(label_index_free)
    struct label_index index = { .period = plan.period,
                                 .filter = &query->filter,
                                 .key = search->key,
                                 .search = search->text,
                                 .max_values = search->max_values };
    struct totaling totaling = { .take = add_to_index, .context = &index };
    if (!view_finish(&plan.view, err) ||
        !read_totals(&plan, &plan.totals, (struct sum_options){ 0 }, totaling, err))
        return explain_query_failure(err);
    write_period(plan.period, json);
    label_index_write(&index, json);
    return true;
}

static void write_time(struct json_writer *json, const char *key, int64_t time)
{
    jw_string_or_null(json, key, time ? time_text(time).text : NULL);
}

bool history_write_extent(struct history *history, struct json_writer *json, struct error *err)
{
    static const char *const names[KEEP_COUNT] = { "samples", "minutes", "hours", "days" };
    SCOPED(view_free) struct view view = { 0 };
    if (!view_open(&view, history, err))
        return false;
    struct period extent = view_extent(&view);
    if (!view_finish(&view, err))
        return false;
    write_time(json, "from", extent.from);
    write_time(json, "to", extent.to);
    write_time(json, "now", unix_ns_now());
    jw_bool(json, "folder", history->folder >= 0);
    jw_object(json, "kept_from");
    for (unsigned level = 0; level < LEVEL_COUNT; level++)
        if (!level || levels[level].keep != levels[level - 1].keep)
            write_time(json, names[levels[level].keep], view.horizons[level]);
    jw_end_object(json);
    return true;
}
