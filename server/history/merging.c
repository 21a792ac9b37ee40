/* Plans a merge as the fewest pieces that cover its range exactly once, and adds them up. */
#include "core/base/text.h"
#include "server/history/reading.h"
#include "server/history/uploads.h"
#include "server/history/view.h"

#include <errno.h>

/* What is cheap enough to read without being asked for, in files and in rows. */
enum { CHEAP_SEGMENTS = 1000, CHEAP_SEGMENT_COST = 4000000 };
enum { CHEAP_EDGE_SEGMENTS = 2000, CHEAP_ROLLUPS = 300, CHEAP_ROLLUP_COST = 500000 };
enum { MAX_SAMPLED_SEGMENTS = 100000 };

struct plan {
    struct view view;
    const struct label_pairs *filter;
    struct period asked, period;
    enum merge_detail detail;
    piece_list pieces;
};

static void plan_free(struct plan *plan)
{
    view_free(&plan->view);
    vec_free(&plan->pieces);
}

/* Lists the period's segments, unless they are gone or too many. */
static bool plan_segments(struct plan *plan, struct period period, int64_t files, int64_t cost)
{
    size_t known = plan->pieces.count;
    struct listing listing = {
        .filter = plan->filter, .pieces = &plan->pieces, .files_left = files, .cost_left = cost
    };
    if (view_finest_level(&plan->view, period.from) > 0)
        return false;
    view_list_segments(&plan->view, period, &listing);
    if (!listing_fits(&listing))
        plan->pieces.count = known;
    return listing_fits(&listing);
}

/* An edge is a part of a minute. */
static bool plan_edge(struct plan *plan, struct period edge)
{
    return plan_segments(plan, edge, CHEAP_EDGE_SEGMENTS, INT64_MAX);
}

static int64_t finest_window(const struct plan *plan, int64_t time)
{
    return levels[MAX(view_finest_level(&plan->view, time), (unsigned)MINUTE_LEVEL)].length;
}

/* Returns what is left for roll-ups, which is wider than asked where an edge has no segments. */
static struct period plan_edges(struct plan *plan)
{
    struct period asked = plan->asked;
    struct period inner = { round_up(asked.from, NS_PER_MINUTE),
                            round_down(asked.to, NS_PER_MINUTE) };
    struct period outer = { round_down(asked.from, finest_window(plan, asked.from)),
                            round_up(asked.to, finest_window(plan, asked.to - 1)) };
    if (inner.from > inner.to)
        return plan_edge(plan, asked) ? (struct period){ 0 } : outer;
    if (asked.from < inner.from && plan_edge(plan, (struct period){ asked.from, inner.from }))
        outer.from = inner.from;
    if (inner.to < asked.to && plan_edge(plan, (struct period){ inner.to, asked.to }))
        outer.to = inner.to;
    return outer;
}

/* Works inwards from both ends, each level up to where the next one's windows begin. */
static void list_span(struct plan *plan, enum rollup_kind kind, struct period span,
                      struct listing *listing)
{
    for (unsigned level = MINUTE_LEVEL; span.from < span.to && listing_fits(listing); level++) {
        int64_t length = levels[MIN(level + 1, (unsigned)TOP_LEVEL)].length;
        struct period inner = { round_up(span.from, length), round_down(span.to, length) };
        if (level == TOP_LEVEL || inner.from > inner.to)
            inner = (struct period){ span.to, span.to };
        if (span.from < inner.from)
            view_list_windows(&plan->view, kind, level, (struct period){ span.from, inner.from },
                              listing);
        if (inner.to < span.to)
            view_list_windows(&plan->view, kind, level, (struct period){ inner.to, span.to },
                              listing);
        span = inner;
    }
}

/* The labels of hosts are kept if that is cheap, or not much dearer than dropping them. */
static void plan_windows(struct plan *plan, struct period span)
{
    SCOPED(vec_release) piece_list of_fleet = { 0 };
    struct listing fleet = listing_of_all(plan->filter, &of_fleet);
    struct listing hosts = listing_of_all(plan->filter, &plan->pieces);
    size_t known = plan->pieces.count;
    if (has_instance_key(plan->filter))
        plan->detail = DETAIL_HOSTS;
    if (plan->detail != DETAIL_HOSTS) {
        list_span(plan, FLEET_STACKS, span, &fleet);
        hosts.files_left = MAX((int64_t)CHEAP_ROLLUPS, 2 * (INT64_MAX - fleet.files_left));
        hosts.cost_left = MAX((int64_t)CHEAP_ROLLUP_COST, 2 * (INT64_MAX - fleet.cost_left));
    }
    if (plan->detail != DETAIL_STACKS) {
        list_span(plan, HOST_STACKS, span, &hosts);
        plan->detail = listing_fits(&hosts) ? DETAIL_HOSTS : DETAIL_STACKS;
    }
    if (plan->detail == DETAIL_HOSTS)
        return;
    plan->pieces.count = known;
    vec_each(piece, &of_fleet)
        if (!vec_push(&plan->pieces, *piece))
            error_no_memory(&plan->view.session.failure);
}

/* An edge moves only if a roll-up has data beyond it. */
static void plan_rollups(struct plan *plan)
{
    struct period span = plan_edges(plan);
    plan_windows(plan, span);
    vec_each(piece, &plan->pieces) {
        struct period data = period_within(piece->extent, piece->part);
        if (piece_is_rollup(piece) && data.from < plan->asked.from)
            plan->period.from = span.from;
        if (piece_is_rollup(piece) && data.to > plan->asked.to)
            plan->period.to = span.to;
    }
}

/* A range such as "since 1970" would leave the timeline a speck. */
static void fit_to_data(struct plan *plan)
{
    struct period data = { 0 };
    vec_each(piece, &plan->pieces)
        data = period_around(data, piece->extent);
    if (periods_overlap(data, plan->period) && plan->period.to - plan->period.from > NS_PER_HOUR)
        plan->period = period_within(plan->period, round_out(data, NS_PER_SECOND));
}

/* The list is made before any sum checks its memory, so it has a limit of its own. */
static bool insist_on_samples(struct plan *plan, struct error *err)
{
    int64_t files = (int64_t)MIN(plan->view.history->options.merge_memory / sizeof(struct piece),
                                 (uint64_t)MAX_SAMPLED_SEGMENTS);
    if (view_finest_level(&plan->view, plan->asked.from) > 0)
        return error_set(err, ERANGE,
                         "single samples are kept only from %s on; choose a later range, or leave "
                         "out \"detail\"",
                         time_text(plan->view.horizons[0]).text);
    return plan_segments(plan, plan->asked, files, INT64_MAX) ||
           error_set(err, ERANGE,
                     "a merge with single samples takes at most %s segments; choose a shorter "
                     "range or a host, or leave out \"detail\"",
                     count_text(files).text);
}

static bool make_plan(struct plan *plan, struct error *err)
{
    if (plan->detail == DETAIL_SAMPLES && !insist_on_samples(plan, err))
        return false;
    if (plan->detail == DETAIL_ANY &&
        plan_segments(plan, plan->asked, CHEAP_SEGMENTS, CHEAP_SEGMENT_COST))
        plan->detail = DETAIL_SAMPLES;
    if (plan->detail != DETAIL_SAMPLES)
        plan_rollups(plan);
    uploads_list(&plan->view.session, plan->period, plan->filter, &plan->pieces);
    return view_finish(&plan->view, err);
}

struct merging {
    struct sum *sum;
    struct period period;
};

/* A roll-up's rows are all at its start, which may be before the merge's. */
static bool take_piece(void *context, const struct piece *piece, const struct sum_input *input,
                       struct error *err)
{
    const struct merging *merging = context;
    if (!input)
        return true;
    struct sum_input own = *input;
    if (piece_is_rollup(piece)) {
        own.start = merging->period.from;
        own.period = merging->period;
    }
    return sum_add(merging->sum, &own, err);
}

static void add_notices(struct builder *builder, const struct plan *plan, struct period period,
                        int64_t unreadable)
{
    char text[512];
    if (period.from != plan->asked.from || period.to != plan->asked.to) {
        snprintf(
            text, sizeof text,
            "This covers %s to %s, which is more than the %s to %s that was asked for, because "
            "a roll-up cannot be cut.",
            time_text(period.from).text, time_text(period.to).text,
            time_text(plan->asked.from).text, time_text(plan->asked.to).text);
        builder_notice(builder, "history_widened", text, "");
    }
    if (plan->asked.from < plan->view.horizons[TOP_LEVEL]) {
        snprintf(text, sizeof text, "The history before %s has been deleted.",
                 time_text(plan->view.horizons[TOP_LEVEL]).text);
        builder_notice(builder, "history_deleted", text, "");
    }
    if (unreadable) {
        snprintf(text, sizeof text,
                 "Damaged or missing files were left out (%s), so the totals are too low.",
                 count_text(unreadable).text);
        builder_notice(builder, "history_damaged", text, "");
    }
    if (plan->detail != DETAIL_SAMPLES)
        builder_notice(
            builder, "history_rolled_up",
            plan->detail == DETAIL_HOSTS
                ? "This was added up without the samples' times and threads."
                : "This was added up without the samples' times, threads, hosts and pods.",
            "A short and recent range, or one host, keeps more.");
}

static bool add_up(const struct plan *plan, struct history_merge *merge, struct error *err)
{
    struct history *history = plan->view.history;
    struct sum_options options = { .form =
                                       plan->detail == DETAIL_SAMPLES ? SUM_SAMPLES : SUM_STACKS,
                                   .drops_instances = plan->detail == DETAIL_STACKS,
                                   .period = plan->period,
                                   .filter = plan->filter,
                                   .memory_limit = history->options.merge_memory };
    SCOPED(sum_release) struct sum *sum = sum_new(&options);
    struct merging merging = { sum, plan->period };
    struct reading reading = {
        .history = history, .listing = &plan->view.listing, .take = take_piece, .context = &merging
    };
    if (!(sum || error_no_memory(err)) || !read_pieces(&reading, &plan->pieces, err))
        return false;
    add_notices(sum_builder(sum), plan, merge->period, reading.unreadable);
    merge->is_exact = merge->period.from == plan->asked.from &&
                      merge->period.to == plan->asked.to && !reading.unreadable;
    merge->profile = sum_finish(sum, err);
    return merge->profile;
}

bool history_merge(struct history *history, const struct history_query *query,
                   enum merge_detail detail, struct history_merge *merge, struct error *err)
{
    SCOPED(plan_free) struct plan plan = { .filter = &query->filter, .detail = detail };
    if (!view_open(&plan.view, history, err))
        return false;
    plan.asked = plan.period = view_bound(&plan.view, query->period);
    if (!make_plan(&plan, err))
        return false;
    *merge = (struct history_merge){ .period = plan.period, .detail = plan.detail };
    fit_to_data(&plan);
    return add_up(&plan, merge, err) || explain_query_failure(err);
}
