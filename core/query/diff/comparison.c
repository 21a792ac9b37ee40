#include "core/query/diff/comparison.h"

#include "core/query/diff/broken_stacks.h"
#include "core/query/diff/events.h"
#include "core/query/diff/operands.h"
#include "core/query/time/timed_rows.h"
#include "core/query/wall_events.h"

#include <errno.h>
#include <math.h>

static const char *const side_titles[SIDES] = { "the base", "the new side" };
static const char *const measure_names[] = { "share", "weight", NULL };

bool comparison_parse(struct comparison *c, struct params *params, struct error *err)
{
    SCOPED(params_free) struct params for_base = { 0 };
    vec_each(param, &params->given)
        if (!param->taken && !params_add(&for_base, param->key, param->value))
            return error_no_memory(err);
    struct selection *base = &c->sides[BASE].selection;
    unsigned measure = BY_SHARE;
    double seconds[2] = { 0, 0 };
    if (!params_choice(params, "by", measure_names, &measure, err) ||
        !params_range(params, "base-time", 9e9, "in seconds from the start, as in 1.5,3", seconds,
                      err) ||
        !selection_parse(&c->sides[NEW].selection, params, err) ||
        !selection_parse(base, &for_base, err))
        return false;
    c->noise.measure = measure;
    base->event = params_text(params, "base-event", NULL);
    if (seconds[1] > 0) {
        base->timed = true;
        base->from = llround(seconds[0] * 1e9);
        base->to = llround(seconds[1] * 1e9);
    }
    return true;
}

bool comparison_require_base(const struct params *params, struct error *err)
{
    vec_each(param, &params->given)
        if (param->value[0] &&
            (strcmp(param->key, "base-time") == 0 || strcmp(param->key, "base-event") == 0))
            return true;
    return error_set(err, EINVAL,
                     "to compare two parts of one profile, give the first as base-time, as in 0,5, "
                     "and the second as time");
}

static bool ends_in_kernel(const struct profile *profile, stack_id stack)
{
    module_id module = profile->locations.items[profile->stacks.items[stack].location].module;
    return profile->modules.items[module].kind == MODULE_KERNEL;
}

/* What the other side could not see is left out, or every share would differ. */
static bool hide_kernel(struct side *side)
{
    const struct samples *samples = &side->tree.event->samples;
    u32_vec *rows = &side->tree.rows;
    size_t kept = 0, before = rows->count;
    vec_each(row, rows)
        if (!ends_in_kernel(side->profile, samples->stack[*row]))
            rows->items[kept++] = *row;
    rows->count = kept;
    return kept < before;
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
        bool sees_more = lacks_kernel[!index] && !lacks_kernel[index];
        bool has_waits = event_has_waits(side->profile, events[index]);
        /* Wall time is whole on both sides, so there only the kernel's frames go. */
        if (sees_more && has_waits &&
            !vec_push(&side->selection.transforms, (struct transform){ TRANSFORM_NO_KERNEL, "" }))
            return error_no_memory(err);
        /* A clock runs on in an idle CPU, where cycles stop. */
        if (c->mixes_cycles_and_time &&
            !vec_push(&side->selection.transforms, (struct transform){ TRANSFORM_NO_IDLE, "" }))
            return error_no_memory(err);
        if (!call_tree_expand(&side->tree, side->profile, &side->selection, CALLS_BY_FUNCTION, err))
            return error_prefix(err, "%s", side_titles[index]);
        c->hides_kernel |= sees_more && (has_waits || hide_kernel(side));
    }
    return true;
}

/* Whether it begins kernel work that the program did not ask for, or time that the recorder missed.
 */
static bool is_intrusion(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    enum wall_marker marker = wall_marker_of(profile, id);
    static const char *const parts[] = { "sysvec_",      "_interrupt",        "softirq",
                                         "irqentry_",    "_64_irq",           "page_fault",
                                         "do_mem_abort", "finish_task_switch" };
    for (size_t i = 0;
         profile->modules.items[function->module].kind == MODULE_KERNEL && i < COUNT_OF(parts); i++)
        if (strstr(profile_string(profile, function->name), parts[i]))
            return true;
    return marker == MARKER_UNSEEN_RUN || marker == MARKER_GAP;
}

static bool find_traits(struct side *side)
{
    const struct profile *profile = side->profile;
    SCOPED(free_pointer) bool *intrudes = calloc(profile->functions.count, sizeof *intrudes);
    side->traits = calloc(profile->stacks.count, sizeof *side->traits);
    if (!intrudes || !side->traits)
        return false;
    bool is_timed = event_follows_speed(profile, side->tree.event);
    for (size_t id = 0; is_timed && id < profile->functions.count; id++)
        intrudes[id] = is_intrusion(profile, (function_id)id);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        side->traits[id] =
            side->traits[stack.caller] |
            (profile_truncation(profile, stack.location) ? STACK_IS_CUT : 0) |
            (intrudes[profile_physical_function(profile, stack.location)] ? STACK_IS_INTRUSION : 0);
    }
    return true;
}

static bool measure_side(struct side *side, const char *title, struct error *err)
{
    const struct profile *profile = side->profile;
    struct call_tree *tree = &side->tree;
    const struct samples *samples = &tree->event->samples;
    if (!find_traits(side))
        return error_no_memory(err);
    bool has_callers = false;
    side->first_time = LATEST_TIME;
    vec_each(row, &tree->rows) {
        if (samples->weight[*row] < 0)
            return error_set(err, EINVAL,
                             "%s has negative weights, so it is a difference already; compare the "
                             "profiles that it was made from",
                             title);
        amount_add(&tree->total, spans_amount(&tree->spans, *row));
        side->truncated +=
            side->traits[samples->stack[*row]] & STACK_IS_CUT ? (double)samples->weight[*row] : 0;
        has_callers |= profile->stacks.items[samples->stack[*row]].caller != 0;
        int64_t time = samples->time ? samples->time[*row] : 0;
        side->first_time = MIN(side->first_time, clamp_time(time));
        side->last_time =
            MAX(side->last_time,
                clamp_time(span_end(time, samples->duration ? samples->duration[*row] : 0)));
    }
    if (!tree->total.weight)
        return error_set(err, EINVAL, "%s has no samples of %.100s%s", title, side->selection.event,
                         samples->rows ? " that pass the filters; widen them"
                                       : "; record for longer");
    side->truncated = has_callers ? side->truncated / (double)tree->total.weight : 1;
    side->is_counted = !profile_fact_text(profile, FACT_SAMPLE_IS)[0];
    return true;
}

static bool sum_selves(const struct comparison *c, enum side_index side, struct evidence *sums)
{
    size_t count = c->sides[side].tree.nodes.count;
    SCOPED(free_pointer) uint32_t *match_of_node = calloc(count, sizeof *match_of_node);
    if (!match_of_node)
        return false;
    for (uint32_t node = 1; node < count; node++)
        match_of_node[node] = comparison_match_of_node(c, side, node);
    side_evidence(&c->sides[side], match_of_node, sums);
    return true;
}

static bool model_noise(struct comparison *c)
{
    struct noise_model *noise = &c->noise;
    size_t count = c->matching.matches.count;
    noise->is_known = c->sides[BASE].is_counted && c->sides[NEW].is_counted;
    for (int index = 0; index < SIDES; index++) {
        struct side *side = &c->sides[index];
        side->selves = calloc(count, sizeof *side->selves);
        if (!side->selves || !sum_selves(c, index, side->selves))
            return false;
        for (size_t i = 0; i < count; i++)
            evidence_add(&noise->whole[index], &side->selves[i]);
        noise->follows_speed |= event_follows_speed(side->profile, side->tree.event);
        noise->is_excerpt[index] =
            side->selection.timed || (!profile_fact(side->profile, FACT_EXIT_STATUS) &&
                                      !profile_fact(side->profile, FACT_IMPORTED_FROM));
    }
    return noise_fit(noise, c->sides[BASE].selves, c->sides[NEW].selves, count);
}

bool comparison_open(struct comparison *c, const struct profile *base, const struct profile *new,
                     struct error *err)
{
    c->sides[BASE].profile = base;
    c->sides[NEW].profile = new;
    return comparison_choose_events(c, err) &&
           (matching_build(&c->matching, base, new) || error_no_memory(err)) &&
           comparison_translate_transforms(c, err) && select_rows(c, err) &&
           measure_side(&c->sides[BASE], side_titles[BASE], err) &&
           measure_side(&c->sides[NEW], side_titles[NEW], err) &&
           ((comparison_find_broken_stacks(c) && model_noise(c)) || error_no_memory(err));
}

void comparison_free(struct comparison *c)
{
    for (int side = 0; side < SIDES; side++) {
        call_tree_free(&c->sides[side].tree);
        selection_free(&c->sides[side].selection);
        interner_free(&c->sides[side].operands);
        free(c->sides[side].selves);
        free(c->sides[side].traits);
    }
    matching_free(&c->matching);
}

void comparison_write_heading(const struct comparison *c, struct json_writer *json)
{
    jw_string(json, "by", measure_names[c->noise.measure]);
    if (c->unit)
        jw_string(json, "unit", c->unit);
    else
        jw_literal(json, "unit", "null");
    jw_bool(json, "noise_known", c->noise.is_known);
    for (int index = 0; index < SIDES; index++) {
        const struct side *side = &c->sides[index];
        jw_object(json, index == BASE ? "base" : "new");
        jw_string(json, "event", side->selection.event);
        jw_string(json, "unit",
                  c->unit ? c->unit : profile_string(side->profile, side->tree.event->unit));
        jw_double(json, "weight", c->noise.whole[index].weight);
        jw_int(json, "samples", side->tree.total.samples);
        jw_end_object(json);
    }
}
