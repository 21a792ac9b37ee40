#include "core/query/selection_view.h"

#include "core/query/call_tree.h"
#include "core/query/function_ref.h"
#include "core/query/idle.h"
#include "core/query/reshape.h"

#include <errno.h>

struct step {
    struct transform transform;
    function_id subject;
    struct amount left;
    const char *name;
};

static struct amount sum_of_rows(const struct call_tree *sums)
{
    struct amount sum = { 0 };
    vec_each(row, &sums->rows)
        amount_add(&sum, spans_amount(&sums->spans, *row));
    return sum;
}

/* The function's name even if no selected stack has it. A hashed path then has none. NULL when
 * memory runs out. */
static const char *name_of_operand(const struct profile *profile, const struct step *step)
{
    enum transform_operand kind = transform_specs[step->transform.kind].operand;
    SCOPED(vec_release) u32_vec named = { 0 };
    struct error failure = { 0 };
    function_id function = step->subject;
    if (kind == OPERAND_MODULE || kind == OPERAND_NONE)
        return step->transform.operand;
    if (function == NO_NODE &&
        function_ref_find(profile, step->transform.operand, &named, &failure))
        function = named.items[0];
    if (failure.code == ENOMEM)
        return NULL;
    return function == NO_NODE ? ""
                               : profile_string(profile, profile->functions.items[function].name);
}

static void write_step(const struct call_tree *sums, struct json_writer *json,
                       const struct step *step)
{
    jw_object(json, NULL);
    jw_string(json, "kind", transform_specs[step->transform.kind].name);
    jw_string(json, "operand", step->transform.operand);
    jw_string(json, "name", step->name);
    call_tree_write_amount(sums, json, "total", step->left);
    jw_end_object(json);
}

bool selection_answer(const struct profile *profile, struct params *params, struct sink *out,
                      struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(call_tree_free) struct call_tree sums = { profile };
    SCOPED(stack_tree_free) struct stack_tree stacks = { profile, CALLS_BY_LINE };
    SCOPED(vec_release) VEC(struct step) steps = { 0 };
    struct amount whole;
    if (!selection_parse(&selection, params, err) || !params_refuse_rest(params, err))
        return false;
    if (!call_tree_select(&sums, profile, &selection, &whole, err))
        return false;
    const struct samples *samples = &sums.event->samples;
    if (!selection_rows_untransformed(&selection, profile, sums.event, &sums.rows) ||
        (selection.transforms.count && !stack_tree_expand(&stacks, samples, &sums.rows, false)))
        return error_no_memory(err);
    struct amount filtered = sums.total = sum_of_rows(&sums);
    vec_each(transform, &selection.transforms) {
        struct step step = { *transform };
        if (!reshape_apply(&stacks, *transform, &step.subject, err))
            return false;
        stack_tree_keep_rows(&stacks, samples, &sums.rows);
        if (transform->kind == TRANSFORM_NO_IDLE)
            rows_drop_idle(profile, samples, &sums.rows);
        step.left = sums.total = sum_of_rows(&sums);
        step.name = name_of_operand(profile, &step);
        if (!step.name || !vec_push(&steps, step))
            return error_no_memory(err);
    }

    struct json_writer json = { .sink = out };
    jw_object(&json, NULL);
    call_tree_write_heading(&sums, &json);
    call_tree_write_amount(&sums, &json, "whole", whole);
    call_tree_write_amount(&sums, &json, "filtered", filtered);
    jw_array(&json, "transforms");
    vec_each(step, &steps)
        write_step(&sums, &json, step);
    jw_end_array(&json);
    jw_end_object(&json);
    sink_char(out, '\n');
    return true;
}
