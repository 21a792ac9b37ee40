#include "core/query/views/diff/comparison.h"

#include "core/profile/losses.h"
#include "core/query/select/selection_params.h"
#include "core/query/select/time_range.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/diff/events.h"
#include "core/query/views/diff/noise_fit.h"
#include "core/query/views/diff/operands.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

enum { MAX_TIME_RANGES_LENGTH = 300 };

static const char *const side_titles[SIDES] = { "the base", "the new side" };
static const char *const measure_names[] = { "share", "weight", NULL };

static bool is_range_or_empty(const char *text)
{
    struct error ignored;
    return !text[0] || time_range_check("", text, &ignored);
}

/* perf's RANGE:RANGE has one for each side, but a time of day has colons too. */
static bool parse_common_time(struct comparison *c, const char *text, struct error *err)
{
    c->sides[BASE].selection.time = c->sides[NEW].selection.time = text;
    if (!text || is_range_or_empty(text))
        return true;
    char *ranges = c->time_ranges = strndup(text, MAX_TIME_RANGES_LENGTH);
    if (!ranges)
        return error_no_memory(err);
    for (char *colon = ranges; (colon = strchr(colon, ':')); *colon++ = ':') {
        *colon = '\0';
        if (is_range_or_empty(ranges) && is_range_or_empty(colon + 1)) {
            c->sides[BASE].selection.time = ranges[0] ? ranges : NULL;
            c->sides[NEW].selection.time = colon[1] ? colon + 1 : NULL;
            return true;
        }
    }
    return time_range_check("time", text, err);
}

static bool parse_own_time(struct side *side, struct params *params, const char *key,
                           struct error *err)
{
    const char *text = params_text(params, key, NULL);
    if (!text)
        return true;
    side->selection.time = text;
    return time_range_check(key, text, err);
}

bool comparison_parse(struct comparison *c, struct params *params, struct error *err)
{
    if (!parse_common_time(c, params_text(params, selectors[SELECT_TIME].name, NULL), err) ||
        !parse_own_time(&c->sides[BASE], params, "base-time", err) ||
        !parse_own_time(&c->sides[NEW], params, "new-time", err))
        return false;
    SCOPED(params_free) struct params for_base = { 0 };
    vec_each(param, &params->given)
        if (!param->taken && !params_add(&for_base, param->key, param->value))
            return error_no_memory(err);
    unsigned measure = UINT_MAX;
    if (!params_choice(params, "by", measure_names, &measure, err) ||
        !params_flag(params, "counts", &c->sides[NEW].weights_are_counts, err) ||
        !selection_parse(&c->sides[NEW].selection, params, err) ||
        !selection_parse(&c->sides[BASE].selection, &for_base, err))
        return false;
    c->is_measure_given = measure != UINT_MAX;
    c->noise.measure = c->is_measure_given ? measure : BY_SHARE;
    c->sides[BASE].weights_are_counts = c->sides[NEW].weights_are_counts;
    c->sides[BASE].selection.event = params_text(params, "base-event", NULL);
    return true;
}

bool comparison_require_base(const struct params *params, struct error *err)
{
    vec_each(param, &params->given)
        if (param->value[0] &&
            (strcmp(param->key, "base-time") == 0 || strcmp(param->key, "base-event") == 0 ||
             (strcmp(param->key, "time") == 0 && !is_range_or_empty(param->value))))
            return true;
    return error_set(err, EINVAL,
                     "to compare two parts of one profile, give the first as base-time, as in 0,5, "
                     "and the second as time");
}

static bool are_both(const struct comparison *c, enum side_kind kind)
{
    return c->sides[BASE].runs.kind == kind && c->sides[NEW].runs.kind == kind;
}

static bool choose_events(struct comparison *c, struct error *err)
{
    struct side *base = &c->sides[BASE], *new = &c->sides[NEW];
    struct event_pair pair = {
        .profiles = { base->profile, new->profile },
        .names = { base->selection.event, new->selection.event },
    };
    if (!event_pair_choose(&pair, c->noise.measure, err))
        return false;
    for (int side = 0; side < SIDES; side++) {
        c->sides[side].selection.event = pair.names[side];
        c->sides[side].scale = pair.scales[side] / side_runs_count(&c->sides[side].runs);
    }
    if (!c->is_measure_given && pair.unit && are_both(c, SIDE_COMPLETE))
        c->noise.measure = BY_WEIGHT;
    c->unit = pair.unit;
    c->mixes_cycles_and_time = pair.mixes_cycles_and_time;
    return true;
}

static bool select_rows(struct comparison *c, struct error *err)
{
    const struct event *events[SIDES];
    bool lacks_kernel[SIDES];
    for (int index = 0; index < SIDES; index++) {
        const struct side *side = &c->sides[index];
        events[index] = selection_event(&side->selection, side->profile, err);
        if (!events[index])
            return error_prefix(err, "%s", side_titles[index]);
        lacks_kernel[index] = event_lacks_kernel(side->profile, events[index]);
    }
    for (int index = 0; index < SIDES; index++) {
        struct side *side = &c->sides[index];
        bool has_extra_kernel = lacks_kernel[!index] && !lacks_kernel[index];
        bool has_waits = event_has_waits(side->profile, events[index]);
        /* Both sides have all of their wall time, so only the kernel's frames are removed. */
        if (has_extra_kernel && has_waits &&
            !vec_push(&side->selection.transforms, (struct transform){ SELECT_NO_KERNEL, "" }))
            return error_no_memory(err);
        /* A clock keeps running on an idle CPU, but cycles stop. */
        if (c->mixes_cycles_and_time &&
            !vec_push(&side->selection.transforms, (struct transform){ SELECT_NO_IDLE, "" }))
            return error_no_memory(err);
        if (!call_tree_expand(&side->tree, side->profile, &side->selection, CALLS_BY_FUNCTION, err))
            return error_prefix(err, "%s", side_titles[index]);
        c->hides_kernel |= has_extra_kernel && (has_waits || side_drop_kernel_rows(side));
    }
    return true;
}

/* A real root may be at depth 2, below a frame that is the thread's name. */
enum { MIN_INNER_DEPTH = 3 };

struct root_stats {
    double share[SIDES]; /* of the stacks that begin with the function */
    bool is_deep[SIDES];
};

static bool find_roots(const struct comparison *c, int side, struct root_stats *roots)
{
    const struct call_tree *tree = &c->sides[side].tree;
    SCOPED(free_pointer) uint32_t *root_of = calloc(tree->nodes.count, sizeof *root_of);
    if (!root_of)
        return false;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        uint32_t match = comparison_match_of_node(c, side, id);
        root_of[id] = node->parent ? root_of[node->parent] : match;
        roots[match].is_deep[side] |= node->depth >= MIN_INNER_DEPTH;
    }
    vec_each(row, &tree->rows)
        roots[root_of[call_tree_node_of_row(tree, *row)]].share[side] +=
            (double)tree->event->samples.weight[*row] / (double)tree->total.weight;
    return true;
}

/* Frame pointer unwinding can stop early without leaving a marker, but the other side reveals it.
 * Adds to each side's `truncated` its excess share of stacks that begin in unknown code, or in a
 * function that the other side has deep in its stacks. */
static bool add_unmarked_truncation(struct comparison *c)
{
    const struct matching *matching = &c->matching;
    if (c->sides[BASE].profile == c->sides[NEW].profile)
        return true;
    SCOPED(free_pointer)
    struct root_stats *roots = calloc(matching->matches.count, sizeof *roots);
    if (!roots || !find_roots(c, BASE, roots) || !find_roots(c, NEW, roots))
        return false;
    for (int side = 0; side < SIDES; side++) {
        double unmarked = 0;
        for (size_t i = 0; i < matching->matches.count; i++) {
            const struct match *match = &matching->matches.items[i];
            if (roots[i].is_deep[!side] ||
                (match->is_unnamed && !match_has_module(matching, match, side)))
                unmarked += MAX(roots[i].share[side] - roots[i].share[!side], 0);
        }
        c->sides[side].truncated = MIN(c->sides[side].truncated + unmarked, 1);
    }
    return true;
}

static bool sum_self_by_match(const struct comparison *c, enum side_index side,
                              struct sample_sums *sums)
{
    size_t count = c->sides[side].tree.nodes.count;
    SCOPED(free_pointer) uint32_t *match_of_node = calloc(count, sizeof *match_of_node);
    if (!match_of_node)
        return false;
    for (uint32_t node = 1; node < count; node++)
        match_of_node[node] = comparison_match_of_node(c, side, node);
    side_sum_rows(&c->sides[side], match_of_node, sums);
    return true;
}

static bool runs_are_paired(const struct comparison *c)
{
    const struct side *base = &c->sides[BASE], *new = &c->sides[NEW];
    int64_t pairing = profile_fact_number(base->profile, FACT_PAIRED_RUNS, 0);
    return pairing && pairing == profile_fact_number(new->profile, FACT_PAIRED_RUNS, 0) &&
           base->runs.runs.count == new->runs.runs.count;
}

static double lost_share(const struct profile *profile)
{
    struct timer timer = profile_timer(profile);
    double lost = timer.name ? profile_lost_timer_samples(profile, &timer) : 0;
    return lost > 0 ? lost / (lost + timer.samples) : 0;
}

static void describe_side(struct noise_model *noise, const struct side *side, int index)
{
    noise->runs[index] = side_runs_count(&side->runs);
    noise->lost[index] = lost_share(side->profile);
    noise->depends_on_speed |= event_depends_on_speed(side->profile, side->tree.event);
    noise->is_window[index] = side->runs.kind == SIDE_WINDOW || side->runs.kind == SIDE_INTERRUPTED;
    if (noise->is_window[index] && side->tree.event->samples.time)
        noise->seconds[index] =
            (double)(side->last_time - side->first_time) / 1e9 / noise->runs[index];
}

static bool model_noise(struct comparison *c)
{
    struct noise_model *noise = &c->noise;
    size_t count = c->matching.matches.count;
    noise->is_known = c->sides[BASE].is_counted && c->sides[NEW].is_counted;
    noise->is_paired = runs_are_paired(c);
    for (int index = 0; index < SIDES; index++) {
        struct side *side = &c->sides[index];
        side->self_by_match = calloc(count, sizeof *side->self_by_match);
        if (!side->self_by_match || !sum_self_by_match(c, index, side->self_by_match))
            return false;
        for (size_t i = 0; i < count; i++)
            sample_sums_add(&noise->whole[index], &side->self_by_match[i]);
        describe_side(noise, side, index);
    }
    return noise_fit(noise, c->sides[BASE].self_by_match, c->sides[NEW].self_by_match, count);
}

bool comparison_open(struct comparison *c, const struct profile *base, const struct profile *new,
                     struct error *err)
{
    c->sides[BASE].profile = base;
    c->sides[NEW].profile = new;
    for (int index = 0; index < SIDES; index++) {
        struct side *side = &c->sides[index];
        if (!selection_resolve(&side->selection, side->profile, err))
            return error_prefix(err, "%s", side_titles[index]);
        if (!side_runs_find(&side->runs, side->profile, &side->selection))
            return error_no_memory(err);
    }
    if (!choose_events(c, err))
        return false;
    if (!matching_build(&c->matching, base, new))
        return error_no_memory(err);
    if (!translate_transforms(c->sides, &c->matching, err) || !select_rows(c, err) ||
        !side_measure(&c->sides[BASE], side_titles[BASE], err) ||
        !side_measure(&c->sides[NEW], side_titles[NEW], err))
        return false;
    if (!add_unmarked_truncation(c) || !model_noise(c))
        return error_no_memory(err);
    return true;
}

void comparison_free(struct comparison *c)
{
    free(c->time_ranges);
    for (int side = 0; side < SIDES; side++)
        side_free(&c->sides[side]);
    matching_free(&c->matching);
}

const char *comparison_basis(const struct comparison *c)
{
    enum side_kind base = c->sides[BASE].runs.kind, new = c->sides[NEW].runs.kind;
    if (c->is_measure_given)
        return c->noise.measure == BY_SHARE ? "Shares are compared, as asked."
                                            : "Costs are compared, as asked.";
    if (c->noise.measure == BY_WEIGHT)
        return "Costs are compared, since both commands ran to their end.";
    if (are_both(c, SIDE_COMPLETE))
        return "Shares are compared, since the two events measure different things.";
    if (base == SIDE_CRASHED || new == SIDE_CRASHED)
        return "Shares are compared, since a command crashed.";
    if (base == SIDE_IMPORTED || new == SIDE_IMPORTED)
        return "Shares are compared, since an imported file does not say whether it holds a whole "
               "run.";
    if (base == SIDE_COMPLETE || new == SIDE_COMPLETE)
        return "Shares are compared, since one side is only a window of a running program.";
    return "Shares are compared, since the sides are windows of a running program.";
}

void comparison_write_heading(const struct comparison *c, struct json_writer *json)
{
    jw_string(json, "by", measure_names[c->noise.measure]);
    jw_string(json, "basis", comparison_basis(c));
    jw_string_or_null(json, "unit", c->unit);
    jw_bool(json, "noise_known", c->noise.is_known);
    jw_bool(json, "noise_measured", noise_is_measured(&c->noise));
    for (int index = 0; index < SIDES; index++) {
        const struct side *side = &c->sides[index];
        jw_object(json, index == BASE ? "base" : "new");
        jw_string(json, "event", side->selection.event);
        jw_string(json, "unit",
                  c->unit ? c->unit : profile_string(side->profile, side->tree.event->unit));
        jw_double(json, "weight", c->noise.whole[index].weight);
        jw_int(json, "samples", side->tree.total.samples);
        jw_int(json, "runs", c->noise.runs[index]);
        jw_end_object(json);
    }
}

void change_write(struct json_writer *json, const char *key, const struct noise_model *model,
                  const struct change *change, const struct sample_sums *const *sums)
{
    jw_object(json, key);
    for (int side = 0; side < SIDES; side++) {
        jw_object(json, side == BASE ? "base" : "new");
        jw_double(json, "share", MIN(sums[side]->weight / model->whole[side].weight, 1));
        jw_double(json, "weight", sums[side]->weight);
        jw_int(json, "samples", sums[side]->samples);
        jw_end_object(json);
    }
    jw_double(json, "change", change->delta);
    jw_double_or_null(json, "noise", model->is_known, change->noise);
    jw_string(json, "verdict", verdict_name(change->verdict));
    jw_end_object(json);
}
